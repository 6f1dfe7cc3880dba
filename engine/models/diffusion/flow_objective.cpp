#include "models/diffusion/flow_objective.h"

#include <algorithm>

#include "models/api/loss_inputs.h"
#include "models/shared/flow_matching.h"

namespace danlu {
namespace {

constexpr double kFlowTimesteps = 1000;

TensorMap stackStarts(std::span<const TensorMap> encoded) {
    std::map<std::string, std::vector<Tensor>> parts;
    for (const TensorMap& each : encoded) {
        for (const auto& [name, tensor] : each) {
            if (name.starts_with(kStartPrefix)) parts[name].push_back(tensor);
        }
    }
    TensorMap stacked;
    for (const auto& [name, tensors] : parts) stacked[name] = at::stack(tensors);
    return stacked;
}

class FlowObjective final : public Objective {
public:
    explicit FlowObjective(FlowMatching flow) : m_flow(std::move(flow)) {}

    [[nodiscard]] Unit loss() const override { return m_flow.holdsFirstFrame ? weightedFlowLoss() : flowLoss(); }
    [[nodiscard]] Unit result() const override { return wholePrediction(); }

    [[nodiscard]] int expertFor(double sigma) const override {
        return static_cast<int>(
            std::ranges::count_if(m_flow.expertBoundaries, [&](double boundary) { return sigma < boundary; }));
    }

    [[nodiscard]] TensorMap trainingInputs(const Latents& clean, const Latents& noise,
                                           std::span<const Example> examples,
                                           const Placement& placement) const override {
        const Tensor& latents_BCTHW = clean.picture;
        FlowConditions conditions;
        std::vector<TensorMap> media;
        std::vector<float> sigmas;
        std::vector<float> held;
        for (const Example& example : examples) {
            conditions.texts.push_back(example.text);
            media.push_back(example.media);
            sigmas.push_back(static_cast<float>(example.sigma));
            // Holding a still's only frame would leave nothing to learn.
            held.push_back(latents_BCTHW.size(2) > 1 && std::ranges::count(example.heldFrames, 0) > 0 ? 1 : 0);
        }
        conditions.start = stackStarts(media);
        if (m_flow.holdsFirstFrame) conditions.held_B = at::tensor(held);
        TensorMap inputs =
            flowTrainingInputs(m_flow.layout, latents_BCTHW, noise.picture, at::tensor(sigmas), conditions, placement);
        for (const auto& [name, weights] : lossWeightsOf(examples, latents_BCTHW.sizes(), placement.device))
            inputs[name] = m_flow.layout.toPatches(weights.expand(latents_BCTHW.sizes()));
        return inputs;
    }

    [[nodiscard]] int passesPerStep(const VideoSampling& settings) const override {
        return m_flow.isGuidanceDistilled ? 1 : Objective::passesPerStep(settings);
    }

    [[nodiscard]] Latents sample(const Denoise& denoise, const Latents& noise, const TensorMap& prompt,
                                 const TensorMap& negative, const VideoSampling& settings,
                                 const Placement& placement) const override {
        FlowConditions conditions{.start = stackStarts({&prompt, 1}), .guidance = settings.guidance};
        if (m_flow.holdsFirstFrame && prompt.contains(kStartLatents)) conditions.held_B = at::ones({1});
        const auto withHeldFrame = [&](const Tensor& latents) {
            if (!conditions.held_B.defined()) return latents;
            return at::cat({upload(conditions.start.at(kStartLatents), placement.device), latents.slice(2, 1)}, 2);
        };
        const Velocity velocity = [&](const Tensor& latents, double timestep) {
            const int expert = expertFor(timestep / kFlowTimesteps);
            const auto predict = [&](const TensorMap& text) {
                conditions.texts = {text};
                const Tensor timesteps = at::full({1}, timestep, latents.options());
                TensorMap inputs = m_flow.layout.inputs(withHeldFrame(latents), timesteps, conditions, placement);
                return m_flow.layout.fromPatches(denoise(std::move(inputs), expert).at("prediction"), latents.sizes());
            };
            Tensor wanted = predict(prompt);
            if (passesPerStep(settings) == 1) return wanted;
            return at::lerp(predict(negative), wanted, m_flow.guidanceFor(settings, expert));
        };
        return {.picture = withHeldFrame(m_flow.solver(velocity, upload(noise.picture.unsqueeze(0), placement.device),
                                                       settings.steps, settings.shift))};
    }

private:
    FlowMatching m_flow;
};

}  // namespace

std::unique_ptr<const Objective> makeFlowObjective(FlowMatching flow) {
    return std::make_unique<FlowObjective>(std::move(flow));
}

TensorMap flowTrainingInputs(const FlowLayout& layout, const Tensor& latents_BCTHW, const Tensor& noise_BCTHW,
                             const Tensor& sigmas_B, const FlowConditions& conditions, const Placement& placement) {
    const Tensor clean = upload(latents_BCTHW, placement.device);
    const Tensor velocity = upload(noise_BCTHW, placement.device) - clean;
    const Tensor sigmas = upload(sigmas_B, placement.device);
    Tensor sigmas_BT = sigmas.unsqueeze(1);
    Tensor isNoisy_BT;
    if (conditions.held_B.defined()) {
        isNoisy_BT = at::ones({clean.size(0), clean.size(2)}, clean.options());
        isNoisy_BT.select(1, 0).sub_(upload(conditions.held_B, placement.device));
        sigmas_BT = sigmas_BT * isNoisy_BT;
    }
    const Tensor noisy = at::addcmul(clean, velocity, sigmas_BT.view({clean.size(0), 1, -1, 1, 1}));
    TensorMap inputs = layout.inputs(noisy, sigmas * kFlowTimesteps, conditions, placement);
    const Tensor target = inputs["target"] = layout.toPatches(velocity);
    if (isNoisy_BT.defined()) {
        const Tensor counts_BN = isNoisy_BT.unsqueeze(2).expand({-1, -1, target.size(1) / clean.size(2)}).flatten(1);
        inputs["importance"] = counts_BN / counts_BN.sum(1, /*keepdim=*/true);
    }
    return inputs;
}

}  // namespace danlu
