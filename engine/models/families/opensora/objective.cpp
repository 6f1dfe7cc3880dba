#include "models/families/opensora/objective.h"

#include <numbers>

#include "models/api/loss_inputs.h"
#include "models/families/opensora/noise_levels.h"

namespace danlu::opensora {
namespace {

Tensor byFrame(const Tensor& values_BT) {
    return values_BT.view({values_BT.size(0), 1, -1, 1, 1});
}

/// Of the first normal distribution from the second, whose means lie `gap` apart.
Tensor divergence(const Tensor& gap, const Tensor& firstLogVariance, const Tensor& secondLogVariance) {
    const Tensor logRatio = firstLogVariance - secondLogVariance;
    return (logRatio.exp() - logRatio - 1 + gap.square() * (-secondLogVariance).exp()) / 2;
}

/// The last step is scored as if latents were 8-bit pixels from -1 to 1. They are not, but the weights were trained so.
Tensor lastStepSurprise(const Tensor& clean, const Tensor& mean, const Tensor& logVariance) {
    constexpr double kHalfBin = 1.0 / 255;
    constexpr double kOutermostBin = 0.999;
    const Tensor sharpness = (logVariance * -0.5).exp();
    const auto probabilityBelow = [&](double offset) {
        const Tensor x = sharpness * (clean - mean + offset);
        return (1 + at::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x.pow(3)))) / 2;
    };
    const Tensor upper = probabilityBelow(kHalfBin).masked_fill(clean > kOutermostBin, 1);
    const Tensor lower = probabilityBelow(-kHalfBin).masked_fill(clean < -kOutermostBin, 0);
    return -(upper - lower).clamp_min(1e-12).log();
}

Tensor hybridTerms(const TensorMap& inputs) {
    const Tensor& noisy = inputs.at("latents");
    const Tensor& clean = inputs.at("clean");
    const NoiseLevels levels(inputs.at("levels"));
    const std::vector<Tensor> predicted = inputs.at("prediction").chunk(2, 1);

    const Tensor mean = levels.posteriorMean(levels.removeNoise(noisy, predicted[0].detach()), noisy);
    const Tensor logVariance = levels.learntLogVariance(predicted[1]);
    const Tensor bound =
        at::where(byFrame(inputs.at("timestep")) == 0, lastStepSurprise(clean, mean, logVariance),
                  divergence(levels.posteriorMean(clean, noisy) - mean, levels.posteriorLogVariance(), logVariance));
    return (predicted[0] - inputs.at("noise")).square() + bound / std::numbers::ln2;
}

/// Both the noise and its variance are to stay as the base model has them.
Tensor departureFromBase(const TensorMap& inputs) {
    return (inputs.at("prediction") - inputs.at(kBasePrediction)).square().unflatten(1, {2, -1}).sum(1);
}

TensorMap runLoss(const Weights& /*weights*/, const TensorMap& inputs, Pass& /*pass*/) {
    const Tensor terms = weighErrors(
        inputs, [&] { return hybridTerms(inputs); }, [&] { return departureFromBase(inputs); }, std::identity());
    const Tensor generated_BT = 1 - inputs.at("held");
    return {{"loss", (terms.mean({1, 3, 4}) * generated_BT).sum(1) / generated_BT.sum(1)}};
}

}  // namespace

TensorMap iddpmInputs(const Tensor& clean_BCTHW, const Tensor& noise_BCTHW, const std::vector<Condition>& conditions,
                      const Placement& placement) {
    const Tensor table = noiseLevelTable(spacedTimesteps(kTimesteps));
    std::vector<Tensor> rows;
    rows.reserve(conditions.size());
    for (const Condition& condition : conditions) rows.push_back(table[condition.timestep]);

    TensorMap inputs = ditInputs(clean_BCTHW, conditions, placement);
    const Tensor clean = inputs["clean"] = inputs.at("latents");
    const Tensor noise = inputs["noise"] = upload(noise_BCTHW, placement.device);
    const NoiseLevels drawn(inputs["levels"] = upload(at::stack(rows), placement.device));
    const NoiseLevels lowest(upload(table.narrow(0, 0, 1), placement.device));
    inputs["latents"] =
        at::where(byFrame(inputs.at("held")) > 0, lowest.addNoise(clean, noise), drawn.addNoise(clean, noise));
    return inputs;
}

Unit iddpmLoss() {
    return {.name = "loss",
            .reads = {"prediction", "latents", "clean", "noise", "levels", "timestep", "held"},
            .run = runLoss,
            .mayRead = {kBasePrediction, kLossWeights, kBaseWeights}};
}

}  // namespace danlu::opensora
