#pragma once

#include "models/api/model.h"

// What the loss of a VideoModel reads beside its usual inputs, if it is there.

namespace danlu {

/// What the network predicted without its adapter, in fp32. It takes the place of the target.
inline constexpr const char* kBasePrediction = "base_prediction";
/// Multiplies each squared error. Nothing is divided by its sum, so a place counts as much as it does without a mask.
inline constexpr const char* kLossWeights = "loss_weights";

/// Each example's mask times its weight, [B, 1, T, H, W], on the device. Undefined if that would be 1 everywhere.
Tensor lossWeightsOf(std::span<const Example> examples, at::IntArrayRef latents_BCTHW, at::Device device);

}  // namespace danlu
