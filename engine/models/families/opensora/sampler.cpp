#include "models/families/opensora/sampler.h"

#include "models/families/opensora/noise_levels.h"

namespace danlu::opensora {
namespace {

/// Of four. The makers' sampler comes from code for RGB pictures, and their settings are tuned to it.
constexpr std::int64_t kGuidedChannels = 3;

}  // namespace

Tensor sampleAncestrally(const Denoise& denoise, const Tensor& noise, const Sampling& sampling,
                         const Placement& placement) {
    const std::vector<int> timesteps = spacedTimesteps(sampling.steps);
    const Tensor table = upload(noiseLevelTable(timesteps), placement.device);
    const auto draw = [&](const std::string& name, const Tensor& like) {
        return upload(sampling.draw(name, like.sizes().vec()), placement.device);
    };
    const Tensor start = sampling.start.defined() ? upload(sampling.start, placement.device) : Tensor();
    Tensor latents = upload(noise, placement.device);
    for (std::int64_t step = std::ssize(timesteps) - 1; step >= 0; --step) {
        const NoiseLevels level(table.narrow(0, step, 1));
        if (start.defined()) {
            latents.narrow(2, 0, 1).copy_(step > 0 ? start : level.addNoise(start, draw("start", start)));
        }
        const auto predict = [&](Condition condition) {
            condition.timestep = timesteps[step];
            if (start.defined()) condition.heldFrames = {0};
            return denoise(ditInputs(latents, {condition}, placement), 0).at("prediction").chunk(2, 1);
        };
        const std::vector<Tensor> predicted = predict(sampling.wanted);
        if (sampling.guidance > 1) {
            const auto guided = [](const Tensor& all) { return all.slice(1, 0, kGuidedChannels); };
            guided(predicted[0]).lerp_(guided(predict(sampling.unwanted)[0]), 1 - sampling.guidance);
        }
        latents = level.posteriorMean(level.removeNoise(latents, predicted[0]), latents);
        if (step == 0) break;
        latents.addcmul_((level.learntLogVariance(predicted[1]) / 2).exp(),
                         draw("step." + std::to_string(step), latents));
    }
    if (start.defined()) latents.narrow(2, 0, 1).copy_(start);
    return latents;
}

}  // namespace danlu::opensora
