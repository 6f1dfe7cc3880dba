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

}  // namespace danlu::hunyuan
