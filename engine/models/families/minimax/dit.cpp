#include "models/families/minimax/dit.h"

#include <algorithm>
#include <array>

#include "models/families/minimax/sequence.h"
#include "nn/attention/joint_attention.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/residual.h"
#include "nn/sequence.h"
#include "nn/swiglu.h"

namespace danlu::minimax {
namespace {

/// A block's modulation has a shift, a scale and a gate for both of its branches, for video, text and audio.
constexpr std::int64_t kModulations = 6;
constexpr std::int64_t kModalities = 3;

/// The streams from one on that have any tokens. A rank holds its share of each, one after the other.
struct Segments {
    Segments(const TensorMap& inputs, Stream first, const Pass& pass) {
        const Tensor& lengths = inputs.at("lengths");
        const auto samples = static_cast<std::size_t>(lengths.size(1));
        const std::int64_t routed = first == Stream::Picture ? inputs.at("rotary").size(1) : 0;
        pictureLengths.assign(samples, routed);
        for (auto index = static_cast<std::size_t>(first); index < kStreamCount; ++index) {
            // A token route shortens the picture's stream.
            const std::span<const std::int64_t> own = index == 0 ? std::span<const std::int64_t>(pictureLengths)
                                                                 : lengthsIn(lengths).subspan(index * samples, samples);
            const std::int64_t longest = std::ranges::max(own);
            if (longest == 0) continue;
            kinds.push_back(index);
            padded.push_back(longest);
            shares.push_back(shareLength(longest, pass));
            streams.push_back({shares.back(), own});
        }
    }
    Segments(const Segments&) = delete;
    Segments& operator=(const Segments&) = delete;
    ~Segments() = default;

    /// From all tokens of these streams.
    [[nodiscard]] Tensor shareOf(const Tensor& whole, const Pass& pass) const {
        if (pass.sequence.size == 1) return whole;
        std::vector<Tensor> parts = whole.split_with_sizes(padded, 1);
        for (Tensor& part : parts) part = tokenShare(part, pass);
        return at::cat(parts, 1);
    }

    /// From [B, times * modalities, ...] to [B, segments, ...].
    [[nodiscard]] Tensor pick(const Tensor& modulation) const {
        // By stream. What the text encoder saw counts as video, and the text has the picture's time.
        constexpr std::array<std::int64_t, kStreamCount> kRows{0, kModalities + 2, 2 * kModalities, 0, 1};
        std::vector<Tensor> rows;
        rows.reserve(kinds.size());
        for (const std::size_t kind : kinds) rows.push_back(modulation.select(1, kRows.at(kind)));
        return at::stack(rows, 1);
    }

    Shape pictureLengths;
    std::vector<std::size_t> kinds;
    Shape padded;
    Shape shares;
    std::vector<TokenStream> streams;
};

void declareNorm(Unit& unit, const std::string& norm, std::int64_t width) {
    unit.weights.push_back({.name = norm + ".weight", .shape = {width}, .fullPrecision = true});
}

/// A pruned one is so narrow that it loses nothing in fp32, and would lose much by quantising.
void declareModulation(Unit& unit, const DitConfig& config, std::int64_t vectors) {
    const bool isPruned = config.timeTableRows > 0;
    declareLinear(unit.weights, {.name = unit.name + ".adaln_proj.linear",
                                 .shape = {vectors * config.width, config.timeWidth},
                                 .fullPrecision = isPruned,
                                 .adaptable = unit.isBlock && !isPruned});
}

/// [B, times, values], in fp32.
Tensor modulationOf(const Weights& weights, const Tensor& time, const Pass& pass) {
    const Weights layer = weights.in("adaln_proj.linear");
    // Every block reads these three rows, so rounding them to 8 bits would bias all alike, and save no time.
    const Pass widening{.quantisation = pass.quantisation, .adapter = pass.adapter};
    return Linear(layer, widening)(time.to(layer["bias"].scalar_type())).to(at::kFloat);
}

Unit layerWithWeights(const DitConfig& config, const std::string& name, bool adaptable) {
    Unit unit{.name = name, .isBlock = true};
    const auto matrix = [&](const char* module, std::int64_t outputs, std::int64_t inputs) {
        unit.weights.push_back(
            {.name = name + module + ".weight", .shape = {outputs, inputs}, .adaptable = adaptable, .linear = true});
    };
    matrix(".attn.qkv_proj", 3 * config.attentionWidth(), config.width);
    matrix(".attn.out_proj", config.width, config.attentionWidth());
    matrix(".mlp.fc1", 2 * config.hiddenWidth, config.width);
    matrix(".mlp.fc2", config.width, config.hiddenWidth);
    for (const char* norm : {".attn.q_norm", ".attn.k_norm"}) declareNorm(unit, name + norm, config.headWidth);
    for (const char* norm : {".norm1", ".norm2"}) declareNorm(unit, name + norm, config.width);
    return unit;
}

/// `turns` is undefined where there are no positions.
Tensor attendToAll(const DitConfig& config, const Weights& weights, Tensor x_BND, const Tensor& turns,
                   const Segments& segments, Pass& pass) {
    std::vector<Tensor> parts = LinearGroup(
        Linear(weights.in("qkv_proj"), pass).splitOutputs(Shape(3, config.attentionWidth())))(std::exchange(x_BND, {}));
    for (Tensor& part : parts) part = part.unflatten(2, {config.heads, config.headWidth});
    const auto normed = [&](const Tensor& x_BNHD, const char* gain) {
        return turns.defined() ? rmsNormOfHeadsInHalves(x_BNHD, weights[gain], config.headEpsilon, turns)
                               : rmsNormOfHeads(x_BNHD, weights[gain], config.headEpsilon);
    };
    const Tensor mixed = attendAcrossStreams(normed(parts[0], "q_norm.weight"), normed(parts[1], "k_norm.weight"),
                                             parts[2], segments.streams, pass);
    parts.clear();
    return Linear(weights.in("out_proj"), pass)(mixed.flatten(2));
}

Unit captionEmbedding(const DitConfig& config) {
    Unit unit{.name = "condition_proj", .reads = {"caption", "lengths"}};
    declareLinear(unit.weights, {unit.name, {config.width, config.textWidth}});
    unit.run = [](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Tensor own = Segments(inputs, Stream::Seen, pass).shareOf(inputs.at("caption"), pass);
        return {{"text", Linear(weights.in("condition_proj"), pass)(own)}};
    };
    return unit;
}

Unit refinerBlock(const DitConfig& config, std::int64_t index) {
    Unit unit = layerWithWeights(config, c10::str("token_refiner.blocks.", index), /*adaptable=*/false);
    unit.reads = {"text", "lengths"};
    unit.run = [config, name = unit.name](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in(name);
        const Segments segments(inputs, Stream::Seen, pass);
        Branch branch = branchWithRmsNorm(inputs.at("text"), weights["norm1.weight"], config.epsilon);
        const Tensor x = branch.stream + attendToAll(config, weights.in("attn"), branch.normed, {}, segments, pass);
        branch = branchWithRmsNorm(x, weights["norm2.weight"], config.epsilon);
        const std::vector<Linear> halves =
            Linear(weights.in("mlp.fc1"), pass).splitOutputs(Shape(2, config.hiddenWidth));
        const Tensor wide = swiGlu(branch.normed, halves[0], halves[1]);
        return {{"text", Linear(weights.in("mlp.fc2"), pass).addToResidual(branch.stream, wide, pass)}};
    };
    return unit;
}

/// "time" is what the modulations read, [B, times, width].
Unit timeEmbedder(const DitConfig& config) {
    Unit unit{.name = "time_embedder", .reads = {"times"}};
    declareLinear(
        unit.weights,
        {.name = "time_embedder.proj_in", .shape = {config.timeHiddenWidth, config.timeWaves}, .fullPrecision = true});
    declareLinear(
        unit.weights,
        {.name = "time_embedder.proj_out", .shape = {config.timeWidth, config.timeHiddenWidth}, .fullPrecision = true});
    unit.run = [waves = config.timeWaves](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Tensor& times = inputs.at("times");
        Tensor time = sinusoids(times.flatten(), waves).unflatten(0, times.sizes());
        for (const char* module : {"time_embedder.proj_in", "time_embedder.proj_out"})
            time = at::silu(Linear(weights.in(module), pass)(time));
        return {{"time", time}};
    };
    return unit;
}

/// A pruned file has the same as a table of evenly spaced times, in the few directions in which it varies.
Unit timeTable(const DitConfig& config) {
    const auto run = [](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        const Tensor& table = weights["adaln_t_table"];
        const Tensor places = inputs.at("times").flatten() * (table.size(0) - 1);
        const Tensor rows = places.to(at::kLong).clamp(0, table.size(0) - 2);
        const Tensor time =
            at::lerp(table.index_select(0, rows), table.index_select(0, rows + 1), (places - rows).unsqueeze(1));
        return {{"time", time.unflatten(0, inputs.at("times").sizes())}};
    };
    return {.name = "adaln_t_table",
            .weights = {{.name = "adaln_t_table",
                         .shape = {config.timeTableRows, config.timeWidth},
                         .fullPrecision = true,
                         .constant = true}},
            .reads = {"times"},
            .run = run};
}

Unit sequenceEmbedding(const DitConfig& config) {
    Unit unit{.name = "embedding",
              .reads = {"patches", "sound", "text", "lengths", "rotary", "other_rotary"},
              .mayRead = {"keyframe"}};
    declareLinear(unit.weights,
                  {.name = "video_patch_proj", .shape = {config.width, config.patchWidth()}, .fullPrecision = true});
    declareLinear(unit.weights,
                  {.name = "audio_patch_proj", .shape = {config.width, config.soundChannels}, .fullPrecision = true});
    declareNorm(unit, "token_refiner.final_norm", config.width);
    unit.run = [epsilon = config.finalEpsilon](const Weights& weights, const TensorMap& inputs,
                                               Pass& pass) -> TensorMap {
        const Tensor& text = inputs.at("text");
        const auto embedded = [&](const char* module, const char* input) {
            return Linear(weights.in(module), pass)(tokenShare(inputs.at(input), pass)).to(text.scalar_type());
        };
        std::vector<Tensor> parts{embedded("video_patch_proj", "patches"), embedded("audio_patch_proj", "sound")};
        if (inputs.contains("keyframe")) parts.push_back(embedded("video_patch_proj", "keyframe"));
        parts.push_back(rmsNorm(text, weights["token_refiner.final_norm.weight"], epsilon));
        const Tensor turns = tokenShare(inputs.at("rotary"), pass).expand({text.size(0), -1, -1, -1, -1});
        const Tensor others = Segments(inputs, Stream::Sound, pass).shareOf(inputs.at("other_rotary"), pass);
        return {{"x", at::cat(parts, 1)}, {"turns", at::cat({turns, others}, 1)}};
    };
    return unit;
}

/// Each segment has one shift, scale and gate, which the kernels read as they go. None is ever laid out by token.
Unit jointBlock(const DitConfig& config, std::int64_t index) {
    Unit unit = layerWithWeights(config, c10::str("blocks.", index), /*adaptable=*/true);
    declareModulation(unit, config, kModalities * kModulations);
    unit.reads = {"x", "time", "turns", "rotary", "lengths"};
    unit.isRoutable = true;
    unit.run = [config, name = unit.name](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in(name);
        const Segments segments(inputs, Stream::Picture, pass);
        const Tensor table = modulationOf(weights, inputs.at("time"), pass);
        const std::vector<Tensor> by =
            segments.pick(table.view({table.size(0), -1, kModulations, config.width})).unbind(2);
        const auto modulated = [&](const Tensor& x, const char* norm, const Tensor& shift, const Tensor& scale) {
            return branchWithRmsNorm(x, at::addcmul(weights[norm], weights[norm], scale), config.epsilon, shift,
                                     segments.shares);
        };
        Branch branch = modulated(inputs.at("x"), "norm1.weight", by[0], by[1]);
        const Tensor x = addGated(branch.stream,
                                  attendToAll(config, weights.in("attn"), std::exchange(branch.normed, {}),
                                              inputs.at("turns"), segments, pass),
                                  by[2], segments.shares);
        branch = modulated(x, "norm2.weight", by[3], by[4]);
        return {{"x", closeWithSwiGluFeedForward(branch.stream, branch.normed, by[5], segments.shares,
                                                 Linear(weights.in("mlp.fc1"), pass),
                                                 Linear(weights.in("mlp.fc2"), pass), pass)}};
    };
    return unit;
}

Unit finalLayer(const DitConfig& config) {
    Unit unit{.name = "final_layer", .reads = {"x", "time", "rotary", "lengths"}};
    declareNorm(unit, "final_layer.norm", config.width);
    declareModulation(unit, config, 2);
    declareLinear(
        unit.weights,
        {.name = "final_layer.video_out", .shape = {config.patchWidth(), config.width}, .fullPrecision = true});
    declareLinear(
        unit.weights,
        {.name = "final_layer.audio_out", .shape = {config.soundChannels, config.width}, .fullPrecision = true});
    unit.run = [epsilon = config.finalEpsilon](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in("final_layer");
        // The picture and the sound are the first two streams, and have the first two times.
        Shape shares = Segments(inputs, Stream::Picture, pass).shares;
        shares.resize(2);
        const std::vector<Tensor> by = modulationOf(weights, inputs.at("time").narrow(1, 0, 2), pass).chunk(2, 2);
        const Tensor& gain = weights["norm.weight"];
        const Tensor x = inputs.at("x").narrow(1, 0, shares[0] + shares[1]);
        const std::vector<Tensor> normed = branchWithRmsNorm(x, at::addcmul(gain, gain, by[1]), epsilon, by[0], shares)
                                               .normed.split_with_sizes(shares, 1);
        const auto predicted = [&](const char* module, const Tensor& tokens) {
            return Linear(weights.in(module), pass)(tokens.to(at::kFloat)).flatten(1);
        };
        return {{"prediction", at::cat({predicted("video_out", normed[0]), predicted("audio_out", normed[1])}, 1)}};
    };
    return unit;
}

}  // namespace

Network dit(const DitConfig& config) {
    Network network{captionEmbedding(config)};
    for (std::int64_t i = 0; i < config.refinerBlocks; ++i) network.push_back(refinerBlock(config, i));
    network.push_back(config.timeTableRows > 0 ? timeTable(config) : timeEmbedder(config));
    network.push_back(sequenceEmbedding(config));
    for (std::int64_t i = 0; i < config.blocks; ++i) network.push_back(jointBlock(config, i));
    network.push_back(finalLayer(config));
    return network;
}

}  // namespace danlu::minimax
