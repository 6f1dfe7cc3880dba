#include <numbers>

#include "models/families/cosyvoice/flow/flow_inputs.h"
#include "models/families/cosyvoice/flow/flow_parts.h"
#include "nn/shape_kernels.h"

namespace danlu::cosyvoice {
namespace {

/// The makers stretch the ends of a long run by themselves, since their streamed pieces overlap there.
std::vector<Stretch> stretchesOfSpeech(const FlowConfig& config, std::int64_t tokens) {
    constexpr std::int64_t kOverlap = 20;
    const std::int64_t frames = config.framesFor(tokens);
    if (tokens <= 2 * kOverlap) return {{tokens, frames}};
    const Stretch end{kOverlap, config.framesFor(kOverlap)};
    return {end, {tokens - 2 * end.tokens, frames - 2 * end.frames}, end};
}

/// One sample with the conditions and one without.
TensorMap guidedConditions(const FlowConfig& config, const Utterance& utterance, const Placement& placement) {
    std::array pair{utterance, utterance};
    pair[1].conditioned = false;
    return flowConditions(config, pair, placement);
}

/// [frames, bins]
Tensor startingNoise(const FlowConfig& config, const Random& random, std::int64_t frames) {
    constexpr std::int64_t kFixedFrames = 15000;
    if (!config.causal) return random.normal({frames, config.mel.bins});
    return Random(0).normal({config.mel.bins, std::max(frames, kFixedFrames)}).narrow(1, 0, frames).t();
}

}  // namespace

Unit melVelocity() {
    const auto run = [](const Weights&, const TensorMap& inputs, Pass&) -> TensorMap {
        return {{"velocity", inputs.at("velocity")}, {kEncodedTokens, inputs.at(kEncodedTokens)}};
    };
    return {.name = "result", .reads = {"velocity", kEncodedTokens}, .run = run};
}

Tensor sampleMel(const FlowConfig& config, const RunNetwork& run, const FlowRequest& request,
                 const Placement& placement) {
    const std::int64_t wanted = config.framesFor(request.tokens.numel());
    if (wanted == 0) return at::empty({0, config.mel.bins});
    Utterance utterance{.tokens = request.tokens,
                        .stretches = stretchesOfSpeech(config, request.tokens.numel()),
                        .speaker = request.speaker};
    if (!request.reference.empty()) {
        const auto [tokens, mel] = alignedRecording(config, request.reference);
        utterance.tokens = at::cat({tokens, request.tokens});
        utterance.stretches.insert(utterance.stretches.begin(), {tokens.size(0), mel.size(0)});
        utterance.known = mel;
    }
    TensorMap inputs = guidedConditions(config, utterance, placement);
    const std::int64_t frames = utterance.frames();
    const std::int64_t padding = inputs.at("known").size(1) - frames;
    Tensor mel = startingNoise(config, request.random, frames);

    const Tensor times = 1 - (at::linspace(0, 1, request.steps + 1) * (std::numbers::pi / 2)).cos();
    for (int step = 0; step < request.steps; ++step) {
        const auto time = times[step].item<float>();
        const Tensor noisy = at::constant_pad_nd(mel, {0, 0, 0, padding}).repeat({2, 1, 1});
        inputs["noisy"] = upload(noisy, placement.device).to(placement.type);
        inputs["time_waves"] = timeWaves(config, {time, time}, placement.device);
        const TensorMap result = run(inputs);
        inputs[kEncodedTokens] = result.at(kEncodedTokens);
        const Tensor velocity = result.at("velocity").to(at::kCPU).narrow(1, 0, frames);
        mel = mel + (times[step + 1] - time) * at::lerp(velocity[1], velocity[0], request.guidance);
    }
    return mel.narrow(0, frames - wanted, wanted).contiguous();
}

PreviewLoad flowPreviewLoad(const FlowConfig& config, std::int64_t tokens, int steps, const Placement& placement) {
    const Utterance utterance{.tokens = standIn({tokens}, at::kLong),
                              .stretches = {{tokens, config.framesFor(tokens)}},
                              .speaker = standIn({config.speakerWidth}, at::kFloat)};
    TensorMap inputs = guidedConditions(config, utterance, placement);
    inputs["noisy"] = at::empty_like(inputs.at("known"));
    inputs["time_waves"] = timeWaves(config, {0, 0}, placement.device);
    return {inputs, steps};
}

}  // namespace danlu::cosyvoice
