#pragma once

#include "hardware/devices.h"
#include "models/api/model.h"

namespace danlu {

inline constexpr int kFirstWithBf16 = 80;

const RankDevice& oldestOf(const std::vector<RankDevice>& devices);

/// For a value of `train.precision`, and for this model if one is given. Throws InputError if a device lacks the type.
at::ScalarType chooseComputeType(const std::string& wanted, const std::vector<RankDevice>& devices,
                                 const Model* model = nullptr);

}  // namespace danlu
