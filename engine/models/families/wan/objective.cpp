#include "models/families/wan/objective.h"

namespace danlu::wan {

FlowLayout flowLayout(const DitConfig& config) {
    const auto inputs = [config](const Tensor& latents, const Tensor& timesteps, const FlowConditions& conditions,
                                 const Placement& placement) {
        std::vector<Tensor> texts;
        texts.reserve(conditions.texts.size());
        for (const TensorMap& text : conditions.texts) texts.push_back(text.at("text"));
        const Weights start(conditions.start);
        return ditInputs(config, latents, timesteps, texts, placement,
                         {start.optional(kStartLatents), start.optional(kStartFeatures), conditions.held_B});
    };
    return {inputs, std::bind_front(toOutputPatches, config), std::bind_front(fromOutputPatches, config)};
}

TensorMap flowInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& noise_BCTHW,
                     const Tensor& sigmas_B, std::span<const Tensor> texts, const Placement& placement,
                     const StartFrames& start) {
    FlowConditions conditions{.start = {{kStartLatents, start.latents_BCTHW}, {kStartFeatures, start.features_BLD}},
                              .held_B = start.held_B};
    for (const Tensor& text : texts) conditions.texts.push_back({{"text", text}});
    return flowTrainingInputs(flowLayout(config), latents_BCTHW, noise_BCTHW, sigmas_B, conditions, placement);
}

}  // namespace danlu::wan
