#include "models/families/minimax/objective.h"

#include <algorithm>

#include "models/api/loss_inputs.h"
#include "models/diffusion/flow_objective.h"
#include "models/families/minimax/sequence.h"
#include "models/families/minimax/text_encoder.h"
#include "models/shared/noise.h"
#include "nn/attention/joint_attention.h"
#include "nn/pass.h"
#include "nn/sequence.h"
#include "nn/token_routing.h"

namespace danlu::minimax {
namespace {

/// This rank's tokens of a prediction. `picture` and `sound` have the shapes of all tokens.
Latents partsOf(const Tensor& prediction, const Tensor& picture, const Tensor& sound, const Pass& pass) {
    const std::int64_t values = shareLength(picture.size(1), pass) * picture.size(2);
    const std::vector<Tensor> parts = prediction.split_with_sizes({values, prediction.size(1) - values}, 1);
    return {parts[0].unflatten(1, {-1, picture.size(2)}), parts[1].unflatten(1, {-1, sound.size(2)})};
}

TensorMap pictureAndSoundLoss(const Weights& /*weights*/, const TensorMap& given, Pass& pass) {
    const TensorMap inputs = atStayingTokens(given);
    const Latents target{inputs.at("target"), inputs.at("sound_target")};
    const auto split = [&](const Tensor& values) { return partsOf(values, target.picture, target.sound, pass); };
    const auto share = [&](const Tensor& whole) { return tokenShare(whole, pass); };
    const auto mean = [&](const Tensor& squares, const Tensor& whole) {
        return realTokens(squares, whole.size(1), pass).sum({1, 2}) / (whole.size(1) * whole.size(2));
    };

    // Both terms are of what the model would predict without its built-in guidance, so their weights compare.
    const Tensor& prediction = inputs.at("prediction");
    const double plainShare = 1 / inputs.at("guidance").item<double>();
    const Latents plain = split(inputs.contains(kUncaptionedPrediction)
                                    ? at::lerp(inputs.at(kUncaptionedPrediction), prediction, plainShare)
                                    : prediction);
    const Latents departure =
        inputs.contains(kBasePrediction) ? split((prediction - inputs.at(kBasePrediction)) * plainShare) : Latents();

    const Tensor picture = weighErrors(
        inputs, [&] { return (plain.picture - share(target.picture)).square(); },
        [&] { return departure.picture.square(); }, share);
    // Masks are the picture's alone.
    const bool onlyPreserves = inputs.contains(kBasePrediction) && !inputs.contains(kBaseWeights);
    const Tensor sound = (onlyPreserves ? departure.sound : plain.sound - share(target.sound)).square();
    return {{"loss", mean(picture, target.picture) + mean(sound, target.sound) * inputs.at("sound_weights")}};
}

Tensor keyframeOf(const Tensor& latents, const Tensor& noise, at::Device device) {
    return at::lerp(upload(noise, device), upload(latents, device), kKeyframeTime);
}

/// A placeholder has what the text encoder saw among its media.
Conditions conditionsOf(const TensorMap& text, const TensorMap& media, const Tensor& keyframe) {
    Conditions conditions{.caption = text.at("text"), .keyframe = keyframe};
    if (!keyframe.defined()) return conditions;
    const TensorMap& withStart = text.contains(kStartSeen) ? text : media;
    TORCH_CHECK(withStart.contains(kStartSeen), "The caption was encoded without its start image");
    conditions.label = withStart.at(kStartLabel);
    conditions.seen = withStart.at(kStartSeen);
    return conditions;
}

/// [B, 1, ...], to go with these latents.
Tensor bySample(const std::vector<float>& values, const Tensor& latents) {
    Shape shape(latents.dim(), 1);
    shape[0] = -1;
    return upload(at::tensor(values), latents.device()).view(shape);
}

class PictureAndSoundObjective final : public Objective {
public:
    explicit PictureAndSoundObjective(const DitConfig& config) : m_config(config) {}

    [[nodiscard]] Unit loss() const override {
        return {.name = "loss",
                .reads = {"prediction", "target", "sound_target", "sound_weights", "guidance"},
                .run = pictureAndSoundLoss,
                .mayRead = {kUncaptionedPrediction, kBasePrediction, kLossWeights, kBaseWeights, kStayingTokens}};
    }

    [[nodiscard]] TensorMap trainingInputs(const Latents& clean, const Latents& noise,
                                           std::span<const Example> examples,
                                           const Placement& placement) const override {
        const at::Device device = placement.device;
        std::vector<double> sigmas;
        std::vector<float> pictureSigmas;
        std::vector<float> soundSigmas;
        std::vector<float> soundWeights;
        for (const Example& example : examples) {
            sigmas.push_back(example.sigma);
            pictureSigmas.push_back(static_cast<float>(example.sigma));
            soundSigmas.push_back(static_cast<float>(soundSigmaAt(example.sigma)));
            soundWeights.push_back(static_cast<float>(example.weight * example.soundWeight) *
                                   example.media.at(kHasSound).item<float>());
        }
        const Latents data{upload(clean.picture, device), upload(clean.sound, device)};
        const Latents velocity{data.picture - upload(noise.picture, device), data.sound - upload(noise.sound, device)};
        const Latents noisy{at::addcmul(data.picture, velocity.picture, bySample(pictureSigmas, data.picture), -1),
                            at::addcmul(data.sound, velocity.sound, bySample(soundSigmas, data.sound), -1)};

        TensorMap inputs = noisyInputs(noisy, sigmas, device);
        inputs.merge(placesOf(m_config, data.picture.sizes(), device));
        inputs.merge(conditionsForTraining(data, examples, placement));
        inputs.insert({{"target", pictureTokens(velocity.picture)},
                       {"sound_target", soundTokens(velocity.sound)},
                       {"sound_weights", upload(at::tensor(soundWeights), device)},
                       {"guidance", at::tensor(examples.front().guidance)}});
        for (const auto& [name, weights] : lossWeightsOf(examples, data.picture.sizes(), device))
            inputs[name] = pictureTokens(weights.expand(data.picture.sizes()));
        return inputs;
    }

    [[nodiscard]] Unit result() const override {
        const auto run = [](const Weights& /*weights*/, const TensorMap& inputs, Pass& pass) -> TensorMap {
            const Tensor& patches = inputs.at("patches");
            const Tensor& sound = inputs.at("sound");
            const Latents own = partsOf(inputs.at("prediction"), patches, sound, pass);
            return {{"prediction", allTokens(own.picture, patches.size(1), pass)},
                    {"sound_prediction", allTokens(own.sound, sound.size(1), pass)}};
        };
        return {.name = "result", .reads = {"prediction", "patches", "sound"}, .run = run};
    }

    /// By Euler steps. diffusers counts the final, clean level as one more step.
    [[nodiscard]] Latents sample(const Denoise& denoise, const Latents& noise, const TensorMap& prompt,
                                 const TensorMap& negative, const VideoSampling& settings,
                                 const Placement& placement) const override {
        const at::Device device = placement.device;
        Latents latents{upload(noise.picture.unsqueeze(0), device), upload(noise.sound.unsqueeze(0), device)};
        // A keyframe's trace of noise is that of the last frame, so that the given noise alone decides the video.
        const Tensor keyframe = prompt.contains(kStartLatents)
                                    ? keyframeOf(prompt.at(kStartLatents), noise.picture.slice(1, -1), device)
                                    : Tensor();
        const auto inputsFor = [&](const Conditions& conditions) {
            TensorMap inputs = conditionInputs(m_config, latents, {&conditions, 1}, placement);
            inputs.merge(placesOf(m_config, latents.picture.sizes(), device));
            return inputs;
        };
        const TensorMap wanted = inputsFor(conditionsOf(prompt, prompt, keyframe));
        const TensorMap unwanted = passesPerStep(settings) > 1
                                       ? inputsFor({.caption = negative.at("text"), .keyframe = keyframe})
                                       : TensorMap();
        const auto sigmaAt = [&](int step) {
            const double level = 1 - static_cast<double>(step) / settings.steps;
            return settings.shift * level / (1 + (settings.shift - 1) * level);
        };
        for (int step = 0; step < settings.steps; ++step) {
            const double sigma = sigmaAt(step);
            const double next = sigmaAt(step + 1);
            const auto predict = [&](TensorMap inputs) {
                inputs.merge(noisyInputs(latents, {&sigma, 1}, device));
                return denoise(std::move(inputs), 0);
            };
            TensorMap velocity = predict(wanted);
            if (!unwanted.empty()) {
                for (const auto& [name, other] : predict(unwanted))
                    velocity.at(name) = at::lerp(other, velocity.at(name), settings.guidance);
            }
            latents.picture.add_(pictureOfTokens(velocity.at("prediction"), latents.picture.sizes()), sigma - next);
            latents.sound.add_(soundOfTokens(velocity.at("sound_prediction")),
                               soundSigmaAt(sigma) - soundSigmaAt(next));
        }
        return latents;
    }

private:
    [[nodiscard]] TensorMap conditionsForTraining(const Latents& batch, std::span<const Example> examples,
                                                  const Placement& placement) const {
        std::vector<Conditions> conditions;
        conditions.reserve(examples.size());
        for (const Example& example : examples) {
            Tensor keyframe;
            // Giving a still's only frame would leave nothing to learn.
            if (batch.picture.size(2) > 1 && std::ranges::count(example.heldFrames, 0) > 0) {
                const Tensor& start = example.media.at(kStartLatents);
                keyframe = keyframeOf(start, drawNoise(example.random.at("keyframe"), start.sizes(), placement.device),
                                      placement.device);
            }
            conditions.push_back(conditionsOf(example.text, example.media, keyframe));
        }
        TensorMap inputs = conditionInputs(m_config, batch, conditions, placement);
        if (examples.front().guidance <= 1) return inputs;

        // The pass without a caption keeps its keyframe, but not what the text encoder saw of that.
        for (std::size_t slot = 0; slot < conditions.size(); ++slot)
            conditions[slot] = {.caption = examples[slot].blankText.at("text"), .keyframe = conditions[slot].keyframe};
        const TensorMap uncaptioned = conditionInputs(m_config, batch, conditions, placement);
        for (const char* name : {"lengths", "caption", "other_rotary"})
            inputs[c10::str(kUncaptionedPrefix, name)] = uncaptioned.at(name);
        return inputs;
    }

    DitConfig m_config;
};

}  // namespace

std::unique_ptr<const Objective> makeObjective(const DitConfig& config) {
    return std::make_unique<PictureAndSoundObjective>(config);
}

}  // namespace danlu::minimax
