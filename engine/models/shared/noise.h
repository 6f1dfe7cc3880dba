#pragma once

#include "models/api/model.h"
#include "nn/random.h"
#include "nn/shape_kernels.h"

namespace danlu {

/// Normal noise on the host for a network on `device`. The planner, on the meta device, gets a stand-in at no cost.
inline Tensor drawNoise(const Random& random, at::IntArrayRef shape, at::Device device) {
    return device.is_meta() ? standIn(shape, at::kFloat) : random.normal(shape.vec());
}

/// The same for a batch, [B, shape...], with each example's share drawn from its own source for this purpose.
inline Tensor drawNoiseForEach(std::span<const Example> examples, std::string_view purpose, at::IntArrayRef shape,
                               at::Device device) {
    std::vector<Tensor> noise;
    for (const Example& example : examples) noise.push_back(drawNoise(example.random.at(purpose), shape, device));
    return at::stack(noise);
}

}  // namespace danlu
