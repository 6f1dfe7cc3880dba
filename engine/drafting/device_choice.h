#pragma once

#include "drafting/method.h"
#include "hardware/devices.h"

namespace danlu::drafting {

/// The devices that `description` names, as `parallel.devices` does. "auto" is every GPU that has room for the model
/// and on which no job of Danlu's is training, or the CPU where there is no GPU. Throws InputError.
std::vector<RankDevice> freeDevices(const std::string& description, const std::string& precision,
                                    const DeviceNeeds& needs, const Machine& machine);

/// `precision` is as `train.precision`. Throws InputError.
at::ScalarType draftingType(const RankDevice& device, const std::string& precision, const DeviceNeeds& needs);

}  // namespace danlu::drafting
