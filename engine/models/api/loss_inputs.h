#pragma once

#include "models/api/model.h"

// What the loss of a VideoModel reads beside its usual inputs, if it is there.

namespace danlu {

/// What the network predicted without its adapter, in fp32.
inline constexpr const char* kBasePrediction = "base_prediction";
/// It multiplies each error. Nothing is divided by its sum, so a place counts as much as it does without a mask.
inline constexpr const char* kLossWeights = "loss_weights";
/// With it, the departure from the base is added to the usual error at these weights. Without it, a base prediction
/// takes the place of the target.
inline constexpr const char* kBaseWeights = "base_weights";

// The guidance loss is for a model that was distilled to answer u + g * (c - u), where c and u are what it would have
// predicted with the caption and without one. Trained on the plain target, it would forget that. So u is taken from a
// pass of its own, without gradients, and the loss is that of the c which the answer implies.

/// The inputs whose names start with this replace their namesakes in the pass without a caption.
inline constexpr std::string_view kUncaptionedPrefix = "uncaptioned.";
/// What that pass predicted, in fp32.
inline constexpr const char* kUncaptionedPrediction = "uncaptioned_prediction";

/// Those of kLossWeights and kBaseWeights that these examples need, [B, 1, T, H, W] each, on the device.
TensorMap lossWeightsOf(std::span<const Example> examples, at::IntArrayRef latents_BCTHW, at::Device device);

/// A loss's inputs, with its "target" and its weights by token cut down to the tokens that a route let stay. So the
/// loss is a mean over those. Without a route, nothing changes.
TensorMap atStayingTokens(TensorMap inputs);

/// The loss at each place, from its usual `errors` and its squared `departure` from the base prediction. Each is
/// computed only if it counts. `share` cuts weights down to the places that this rank has.
Tensor weighErrors(const TensorMap& inputs, const std::function<Tensor()>& errors,
                   const std::function<Tensor()>& departure, const std::function<Tensor(const Tensor&)>& share);

}  // namespace danlu
