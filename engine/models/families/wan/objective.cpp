#include "models/families/wan/objective.h"

#include "nn/sequence.h"

namespace danlu::wan {

TensorMap flowInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& noise_BCTHW,
                     const Tensor& sigmas_B, std::span<const Tensor> texts, const Placement& placement,
                     const StartFrames& start) {
    const Tensor clean = upload(latents_BCTHW, placement.device);
    const Tensor velocity = upload(noise_BCTHW, placement.device) - clean;
    const Tensor sigmas = upload(sigmas_B, placement.device);
    const Tensor isNoisy_BT = at::ones({clean.size(0), clean.size(2)}, clean.options());
    if (start.held_B.defined()) isNoisy_BT.select(1, 0).sub_(upload(start.held_B, placement.device));
    const Tensor sigmas_BT = sigmas.unsqueeze(1) * isNoisy_BT;
    const Tensor noisy = at::addcmul(clean, velocity, sigmas_BT.view({clean.size(0), 1, -1, 1, 1}));
    TensorMap inputs = ditInputs(config, noisy, sigmas * 1000, texts, placement, start);
    inputs["target"] = toOutputPatches(config, velocity);
    if (start.held_B.defined()) {
        const std::int64_t tokensPerFrame = inputs.at("first_frame").size(1);
        const Tensor counts_BN = isNoisy_BT.unsqueeze(2).expand({-1, -1, tokensPerFrame}).flatten(1);
        inputs["importance"] = counts_BN / counts_BN.sum(1, /*keepdim=*/true);
    }
    return inputs;
}

Unit flowLossWithHeldFrames() {
    const auto run = [](const Weights&, const TensorMap& inputs, Pass& pass) -> TensorMap {
        // A share's padding has no importance.
        const Tensor error = inputs.at("prediction") - tokenShare(inputs.at("target"), pass);
        return {{"loss", (error.square().mean(2) * tokenShare(inputs.at("importance"), pass)).sum(1)}};
    };
    return {.name = "loss", .reads = {"prediction", "target", "importance"}, .run = run};
}

}  // namespace danlu::wan
