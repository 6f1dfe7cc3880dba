#include "models/families/hunyuan/objective.h"

#include "models/families/hunyuan/text_encoders.h"

namespace danlu::hunyuan {

FlowLayout flowLayout(const DitConfig& config) {
    const auto inputs = [config](const Tensor& latents, const Tensor& timesteps, const FlowConditions& conditions,
                                 const Placement& placement) {
        std::vector<Caption> captions;
        captions.reserve(conditions.texts.size());
        for (const TensorMap& text : conditions.texts) captions.push_back(captionIn(text, latents.size(2)));
        return ditInputs(config, latents, timesteps, conditions.guidance, captions, placement);
    };
    return {inputs, std::bind_front(toPatches, config), std::bind_front(fromPatches, config)};
}

TensorMap flowInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& noise_BCTHW,
                     const Tensor& sigmas_B, std::span<const Caption> captions, const Placement& placement) {
    FlowConditions conditions;
    for (const Caption& caption : captions) conditions.texts.push_back(asEncoded(caption));
    return flowTrainingInputs(flowLayout(config), latents_BCTHW, noise_BCTHW, sigmas_B, conditions, placement);
}

}  // namespace danlu::hunyuan
