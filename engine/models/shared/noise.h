#pragma once

#include "nn/random.h"
#include "nn/shape_kernels.h"

namespace danlu {

/// Normal noise on the host for a network on `device`. The planner, on the meta device, gets a stand-in at no cost.
inline Tensor drawNoise(const Random& random, at::IntArrayRef shape, at::Device device) {
    return device.is_meta() ? standIn(shape, at::kFloat) : random.normal(shape.vec());
}

}  // namespace danlu
