#pragma once

#include <span>

#include "nn/random.h"

// Dropout whose masks are a function of each sample's keys, so that they depend neither on the device nor on the other
// samples and their padding, and come out the same when a unit is recomputed.

namespace danlu {

/// An input that units list under `mayRead`, and that a model gives only where Example::training is set.
inline constexpr const char* kDropoutKeys = "dropout_keys";

/// On the host, a row for each sample. `extent` is at least the largest dimension of any tensor that is thinned.
Tensor dropoutKeys(std::span<const Random> samples, std::int64_t extent);

class Dropout {
public:
    /// Does nothing unless `inputs` has keys.
    Dropout(const TensorMap& inputs, std::string_view unit);

    /// `x` is [B, L, D] or [B, H, L, D]. `site` tells a unit's uses apart.
    Tensor operator()(const Tensor& x, double rate, std::string_view site) const;

private:
    Tensor m_keys;
    Random m_unit;
};

}  // namespace danlu
