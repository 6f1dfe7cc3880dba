#include "models/api/loss_inputs.h"

#include <algorithm>

#include "nn/placement.h"
#include "nn/token_routing.h"

namespace danlu {

TensorMap lossWeightsOf(std::span<const Example> examples, at::IntArrayRef latents_BCTHW, at::Device device) {
    const auto isPlain = [](const Example& example) { return !example.mask.defined() && example.weight == 1; };
    const bool preserves = std::ranges::any_of(examples, [](const Example& each) { return each.maskPreservation > 0; });
    if (!preserves && std::ranges::all_of(examples, isPlain)) return {};
    Shape shape = latents_BCTHW.vec();
    shape[1] = 1;
    TensorMap weights{{kLossWeights, at::empty(shape, at::dtype(at::kFloat).device(device))}};
    if (preserves) weights[kBaseWeights] = at::empty_like(weights.at(kLossWeights));
    for (std::int64_t slot = 0; const Example& example : examples) {
        const Tensor own = weights.at(kLossWeights)[slot].fill_(example.weight);
        if (example.mask.defined()) own.mul_(upload(example.mask, device));
        if (preserves) weights.at(kBaseWeights)[slot].fill_(example.weight).sub_(own).mul_(example.maskPreservation);
        ++slot;
    }
    return weights;
}

TensorMap atStayingTokens(TensorMap inputs) {
    if (!inputs.contains(kStayingTokens)) return inputs;
    for (const char* name : {"target", "importance", kLossWeights, kBaseWeights}) {
        if (inputs.contains(name)) inputs[name] = tokensAt(inputs.at(name), inputs.at(kStayingTokens));
    }
    if (inputs.contains("importance")) inputs.at("importance").div_(inputs.at("importance").sum(1, /*keepdim=*/true));
    return inputs;
}

Tensor weighErrors(const TensorMap& inputs, const std::function<Tensor()>& errors,
                   const std::function<Tensor()>& departure, const std::function<Tensor(const Tensor&)>& share) {
    const bool hasBoth = inputs.contains(kBaseWeights);
    Tensor terms = inputs.contains(kBasePrediction) && !hasBoth ? departure() : errors();
    if (inputs.contains(kLossWeights)) terms = terms * share(inputs.at(kLossWeights));
    return hasBoth ? terms + departure() * share(inputs.at(kBaseWeights)) : terms;
}

}  // namespace danlu
