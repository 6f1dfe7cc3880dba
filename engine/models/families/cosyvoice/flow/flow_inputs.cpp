#include "models/families/cosyvoice/flow/flow_inputs.h"

#include "models/api/voice_model.h"
#include "models/families/cosyvoice/flow/flow_parts.h"
#include "models/shared/noise.h"
#include "nn/attention/kernels.h"
#include "nn/dropout.h"
#include "nn/shape_kernels.h"

namespace danlu::cosyvoice {
namespace {

/// [B, ...shape] on the device, with each of `rows` in a corner of its own and zeros elsewhere.
Tensor paddedRows(const std::vector<Tensor>& rows, Shape shape, at::ScalarType type, at::Device device) {
    shape.insert(shape.begin(), std::ssize(rows));
    const Tensor batch = at::zeros(shape, at::dtype(type).device(device));
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
        if (!rows[i].defined() || rows[i].numel() == 0 || device.is_meta()) continue;
        Tensor corner = batch[i];
        for (std::int64_t side = 0; side < corner.dim(); ++side) corner = corner.narrow(side, 0, rows[i].size(side));
        corner.copy_(upload(rows[i].contiguous(), device));
    }
    return batch;
}

/// [frames, tokens]: linear interpolation as a matrix, so that samples of different lengths share one product.
Tensor stretchMatrix(const std::vector<Stretch>& stretches) {
    std::vector<Tensor> parts;
    parts.reserve(stretches.size());
    for (const auto& [tokens, frames] : stretches) {
        parts.push_back(at::upsample_linear1d(at::eye(tokens).unsqueeze(0), frames, /*align_corners=*/false)[0].t());
    }
    return at::block_diag(parts);
}

/// The real positions of each sample along one axis.
struct Lengths {
    std::span<const Utterance> utterances;
    Shape real;
    std::int64_t padded = 0;
    Placement placement;

    [[nodiscard]] Tensor positions() const { return at::arange(padded, at::dtype(at::kLong).device(placement.device)); }
    [[nodiscard]] Tensor column() const { return upload(at::tensor(real).unsqueeze(1), placement.device); }
    [[nodiscard]] Tensor mask() const { return positions().lt(column()).unsqueeze(2).to(placement.type); }

    /// How many positions from the start each position sees: [B, padded], or [B, 1] where all see the same.
    [[nodiscard]] Tensor reach(std::int64_t chunk) const {
        if (!utterances.front().streams || chunk == 0) return column();
        const Tensor chunkEnds = (at::arange(padded).floor_divide(chunk) + 1) * chunk;
        std::vector<Tensor> rows(real.size());
        for (std::size_t i = 0; i < real.size(); ++i) {
            rows[i] = chunkEnds.clamp(*utterances[i].streams ? 0 : real[i], real[i]);
        }
        return upload(at::stack(rows), placement.device);
    }

    [[nodiscard]] Tensor attentionBias(std::int64_t chunk) const {
        const Tensor hidden = positions().ge(reach(chunk).unsqueeze(2)).squeeze(1);
        return at::zeros_like(hidden, placement.type).masked_fill_(hidden, -std::numeric_limits<double>::infinity());
    }

    void halve() {
        for (std::int64_t& length : real) length = (length + 1) / 2;
        padded /= 2;
    }
};

Utterance trainingUtterance(const FlowConfig& config, const Example& example, const Tensor& tokens, const Tensor& mel) {
    constexpr double kLongestKnownShare = 0.3;
    const auto draw = [&](std::string_view purpose) { return example.random.at(purpose).uniform(); };
    const double longestKnown = std::floor(kLongestKnownShare * static_cast<double>(mel.size(0)));
    const auto known = static_cast<std::int64_t>(draw("known") < 0.5 ? 0 : draw("known_frames") * (longestKnown + 1));
    return {.tokens = tokens,
            .stretches = {{tokens.size(0), mel.size(0)}},
            .speaker = example.media.at(kSpeakerVector),
            .known = mel.narrow(0, 0, known),
            .conditioned = draw("conditioned") > config.conditionDropout,
            // Half of the samples keep it able to stream.
            .streams = config.causal ? std::optional(draw("streams") < 0.5) : std::nullopt};
}

}  // namespace

std::int64_t Utterance::frames() const {
    std::int64_t sum = 0;
    for (const Stretch& stretch : stretches) sum += stretch.frames;
    return sum;
}

std::pair<Tensor, Tensor> alignedRecording(const FlowConfig& config, const TensorMap& recording) {
    const Tensor& tokens = recording.at(kSpeechTokens);
    const Tensor& mel = recording.at(kMel);
    if (!config.causal) return {tokens, mel};
    const std::int64_t count = std::min(tokens.size(0), mel.size(0) / kFramesPerToken);
    return {tokens.narrow(0, 0, count), mel.narrow(0, 0, count * kFramesPerToken)};
}

TensorMap flowConditions(const FlowConfig& config, std::span<const Utterance> utterances, const Placement& placement) {
    const at::Device device = placement.device;
    Lengths tokens{.utterances = utterances, .placement = placement};
    Lengths frames = tokens;
    std::vector<Tensor> ids;
    std::vector<Tensor> speakers;
    std::vector<Tensor> known;
    std::vector<Tensor> stretches;
    std::vector<float> conditioned;
    for (const Utterance& utterance : utterances) {
        tokens.real.push_back(ids.emplace_back(utterance.tokens).size(0));
        frames.real.push_back(utterance.frames());
        speakers.push_back(utterance.speaker.flatten());
        known.push_back(utterance.known);
        stretches.push_back(config.causal || device.is_meta() ? Tensor() : stretchMatrix(utterance.stretches));
        conditioned.push_back(utterance.conditioned ? 1 : 0);
    }
    const std::size_t levels = config.dit ? 1 : config.unet.widths.size();
    const std::int64_t multiple = kAttentionBiasAlignment << (levels - 1);
    frames.padded = (std::ranges::max(frames.real) + multiple - 1) / multiple * multiple;
    tokens.padded = config.causal ? frames.padded / kFramesPerToken : std::ranges::max(tokens.real);

    const Tensor speaker = paddedRows(speakers, {config.speakerWidth}, at::kFloat, device).unsqueeze(1);
    const Tensor speakerLength = at::linalg_vector_norm(speaker, 2, 2, /*keepdim=*/true).clamp_min(1e-12);
    TensorMap inputs{{"tokens", paddedRows(ids, {tokens.padded}, at::kLong, device)},
                     {"speaker", (speaker / speakerLength).to(placement.type)},
                     {"known", paddedRows(known, {frames.padded, config.mel.bins}, placement.type, device)},
                     {"conditioned", upload(at::tensor(conditioned).view({-1, 1, 1}), device).to(placement.type)}};
    if (!config.dit) inputs["token_reach"] = tokens.reach(config.encoder.chunk);
    if (config.causal) {
        inputs["token_mask"] = tokens.mask();
        if (!config.dit) inputs["frame_reach"] = frames.reach(config.encoder.chunk * kFramesPerToken);
    } else {
        inputs["stretch"] = paddedRows(stretches, {frames.padded, tokens.padded}, at::kFloat, device);
    }
    for (std::size_t level = 0; level < levels; ++level, frames.halve()) {
        inputs[maskName(level)] = frames.mask();
        inputs[attentionBiasName(level)] = frames.attentionBias(config.chunk);
    }
    return inputs;
}

Tensor timeWaves(const FlowConfig& config, const std::vector<float>& times, at::Device device) {
    const std::int64_t half = (config.dit ? kDitTimeWaves : kEstimatorInputs * config.mel.bins) / 2;
    const Tensor rates = (at::arange(half, at::kFloat) * (-std::log(10000.0) / static_cast<double>(half - 1))).exp();
    const Tensor angles = 1000 * at::tensor(times).view({-1, 1, 1}) * rates;
    return upload(at::cat({angles.sin(), angles.cos()}, 2), device);
}

TensorMap flowTrainingInputs(const FlowConfig& config, std::span<const Example> examples, const Placement& placement) {
    const at::Device device = placement.device;
    std::vector<Utterance> utterances;
    std::vector<Tensor> mels;
    std::vector<Tensor> noises;
    std::vector<float> times;
    std::vector<Random> sources;
    for (const Example& example : examples) {
        const auto [tokens, mel] = alignedRecording(config, example.media);
        utterances.push_back(trainingUtterance(config, example, tokens, mel));
        mels.push_back(mel);
        noises.push_back(drawNoise(example.random.at("noise"), mel.sizes(), device));
        times.push_back(static_cast<float>(1 - example.sigma));
        sources.push_back(example.random);
    }
    TensorMap inputs = flowConditions(config, utterances, placement);
    const Shape shape = inputs.at("known").sizes().slice(1).vec();
    const Tensor mel = paddedRows(mels, shape, at::kFloat, device);
    const Tensor noise = paddedRows(noises, shape, at::kFloat, device);
    const Tensor target = mel - (1 - config.leastNoise) * noise;
    inputs["noisy"] = at::addcmul(noise, upload(at::tensor(times).view({-1, 1, 1}), device), target).to(placement.type);
    inputs["target"] = target;
    inputs["time_waves"] = timeWaves(config, times, device);
    const std::int64_t extent =
        std::max({shape[0], inputs.at("tokens").size(1), config.encoder.width, config.encoder.feedForwardWidth,
                  config.dit ? config.dit->feedForwardWidth : 0});
    if (examples.front().training) inputs[kDropoutKeys] = upload(dropoutKeys(sources, extent), device);
    return inputs;
}

Unit melLoss() {
    const auto run = [](const Weights&, const TensorMap& inputs, Pass&) -> TensorMap {
        const Tensor mask = inputs.at(maskName(0)).to(at::kFloat);
        const Tensor error = (inputs.at("velocity") - inputs.at("target")) * mask;
        const Tensor frames = mask.sum({1, 2});
        return {{"loss", error.square().sum({1, 2}) / (frames * error.size(2))}, {"weight", frames}};
    };
    return {.name = "loss", .reads = {"velocity", "target", maskName(0)}, .run = run};
}

TensorMap placeholderRecording(const FlowConfig& config, const Bucket& bucket) {
    const std::int64_t tokens = (bucket.frames * config.tokenRate + kVoiceFramesPerSecond - 1) / kVoiceFramesPerSecond;
    return {{kSpeechTokens, standIn({tokens}, at::kLong)},
            {kMel, standIn({config.framesFor(tokens), config.mel.bins}, at::kFloat)},
            {kSpeakerVector, standIn({config.speakerWidth}, at::kFloat)}};
}

}  // namespace danlu::cosyvoice
