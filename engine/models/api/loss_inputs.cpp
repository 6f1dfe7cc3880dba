#include "models/api/loss_inputs.h"

#include <algorithm>

#include "nn/placement.h"

namespace danlu {

Tensor lossWeightsOf(std::span<const Example> examples, at::IntArrayRef latents_BCTHW, at::Device device) {
    const auto isPlain = [](const Example& example) { return !example.mask.defined() && example.weight == 1; };
    if (std::ranges::all_of(examples, isPlain)) return {};
    Shape shape = latents_BCTHW.vec();
    shape[1] = 1;
    Tensor weights = at::empty(shape, at::dtype(at::kFloat).device(device));
    for (std::int64_t slot = 0; const Example& example : examples) {
        const Tensor own = weights[slot++].fill_(example.weight);
        if (example.mask.defined()) own.mul_(upload(example.mask, device));
    }
    return weights;
}

}  // namespace danlu
