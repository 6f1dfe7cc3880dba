#include "models/families/hunyuan/dit_units.h"
#include "nn/attention/joint_attention.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/residual.h"
#include "nn/sequence.h"

namespace danlu::hunyuan {
namespace {

void declareAdaptable(Unit& unit, const std::string& name, Shape shape) {
    declareLinear(unit.weights, {.name = unit.name + "." + name, .shape = std::move(shape), .adaptable = true});
}

void declareHeadNorms(Unit& unit, const std::string& prefix, const DitConfig& config) {
    for (const char* name : {"q_norm.weight", "k_norm.weight"}) {
        unit.weights.push_back(
            {.name = unit.name + "." + prefix + name, .shape = {config.headWidth}, .fullPrecision = true});
    }
}

/// Each is [B, N, H, D].
struct Heads {
    /// The first three of `layers` make the queries, keys and values. `prefix` leads the names of the norms. `turns`
    /// is undefined for the text, which RoPE leaves unturned.
    Heads(const Tensor& x_BND, std::span<const Linear> layers, const Weights& weights, const std::string& prefix,
          const Tensor& turns) {
        const Tensor& queryGain = weights[prefix + "q_norm.weight"];
        std::vector<Tensor> parts = LinearGroup({layers[0], layers[1], layers[2]})(x_BND);
        for (Tensor& part : parts) part = part.unflatten(2, {-1, queryGain.size(0)});
        query = rmsNormOfHeads(parts[0], queryGain, kNormEpsilon, turns);
        key = rmsNormOfHeads(parts[1], weights[prefix + "k_norm.weight"], kNormEpsilon, turns);
        value = parts[2];
    }

    void append(const Heads& other) {
        query = at::cat({query, other.query}, 1);
        key = at::cat({key, other.key}, 1);
        value = at::cat({value, other.value}, 1);
    }

    Tensor query;
    Tensor key;
    Tensor value;
};

/// For heads of the video followed by the text. Returns [B, N, width].
Tensor mix(const Heads& heads, const TensorMap& inputs, Pass& pass) {
    const std::int64_t videoTokens = inputs.at("rotary").size(1);
    return attendJointly(heads.query, heads.key, heads.value, videoTokens, lengthsIn(inputs.at("text_lengths")), pass)
        .flatten(2);
}

/// One of a double block's two halves, which meet only in attention.
class Stream {
public:
    Stream(std::string prefix, Tensor x_BND, Weights weights, const Tensor& condition, const Pass& pass)
        : m_prefix(std::move(prefix)),
          m_x(std::move(x_BND)),
          m_weights(std::move(weights)),
          m_pass(&pass),
          m_modulation(modulation(m_weights.in(m_prefix + "mod.linear"), condition, pass)) {}

    [[nodiscard]] Heads heads(const Tensor& turns) {
        const auto [normed, stream] = branchWithLayerNorm(m_x, m_modulation[1] + 1, m_modulation[0], kNormEpsilon);
        m_x = stream;
        return {normed, layer("attn_qkv").splitOutputs(Shape(3, m_x.size(2))), m_weights, m_prefix + "attn_", turns};
    }

    [[nodiscard]] Tensor finish(const Tensor& mixed_BND) const {
        const Tensor x = addGated(m_x, layer("attn_proj")(mixed_BND), m_modulation[2]);
        const auto [normed, stream] = branchWithLayerNorm(x, m_modulation[4] + 1, m_modulation[3], kNormEpsilon);
        return closeWithFeedForward(stream, normed, m_modulation[5], layer("mlp.fc1"), layer("mlp.fc2"), *m_pass);
    }

private:
    [[nodiscard]] Linear layer(const char* name) const { return {m_weights.in(m_prefix + name), *m_pass}; }

    std::string m_prefix;
    Tensor m_x;
    Weights m_weights;
    const Pass* m_pass;
    /// Shift, scale and gate for attention, and then for the feed-forward.
    std::vector<Tensor> m_modulation;
};

TensorMap runDoubleBlock(const Weights& weights, const TensorMap& inputs, Pass& pass) {
    Stream video("img_", inputs.at("x"), weights, inputs.at("condition"), pass);
    Stream text("txt_", inputs.at("text"), weights, inputs.at("condition"), pass);
    const auto joined = [&] {
        Heads heads = video.heads(tokenShare(inputs.at("rotary"), pass));
        heads.append(text.heads({}));
        return heads;
    };
    const std::vector<Tensor> mixed =
        mix(joined(), inputs, pass).split_with_sizes({inputs.at("x").size(1), inputs.at("text").size(1)}, 1);
    return {{"x", video.finish(mixed[0])}, {"text", text.finish(mixed[1])}};
}

/// The files fuse attention's layers with the feed-forward's. Taken apart, the wide activation need never be whole.
Tensor runSingleBlock(const DitConfig& config, const Weights& weights, const TensorMap& inputs, Pass& pass) {
    const std::int64_t width = config.width();
    const std::vector<Linear> first =
        Linear(weights.in("linear1"), pass).splitOutputs({width, width, width, config.hiddenWidth});
    const std::vector<Linear> second = Linear(weights.in("linear2"), pass).splitInputs({width, config.hiddenWidth});
    const std::vector<Tensor> modulated = modulation(weights.in("modulation.linear"), inputs.at("condition"), pass);
    const auto [shift, scale, gate] = std::tie(modulated[0], modulated[1], modulated[2]);

    const auto [normed, stream] = branchWithLayerNorm(inputs.at("x"), scale + 1, shift, kNormEpsilon);
    const Tensor turns = withUnturnedText(tokenShare(inputs.at("rotary"), pass), stream.size(1));
    const Tensor mixed = mix({normed, first, weights, "", turns}, inputs, pass);
    const Tensor x = addGated(stream, second[0](mixed), gate);
    return closeWithFeedForward(x, normed, gate, first[3], second[1], pass);
}

}  // namespace

Unit doubleBlock(const DitConfig& config, std::int64_t index) {
    const std::int64_t width = config.width();
    Unit unit{.name = "double_blocks." + std::to_string(index),
              .reads = {"x", "text", "condition", "rotary", "text_lengths"},
              .isBlock = true,
              .isRoutable = true};
    for (const std::string stream : {"img_", "txt_"}) {
        declareAdaptable(unit, stream + "mod.linear", {6 * width, width});
        declareAdaptable(unit, stream + "attn_qkv", {3 * width, width});
        declareAdaptable(unit, stream + "attn_proj", {width, width});
        declareAdaptable(unit, stream + "mlp.fc1", {config.hiddenWidth, width});
        declareAdaptable(unit, stream + "mlp.fc2", {width, config.hiddenWidth});
        declareHeadNorms(unit, stream + "attn_", config);
    }
    unit.run = [name = unit.name, isLast = index + 1 == config.doubleBlocks](const Weights& weights,
                                                                             const TensorMap& inputs, Pass& pass) {
        const TensorMap streams = runDoubleBlock(weights.in(name), inputs, pass);
        return isLast ? TensorMap{{"x", at::cat({streams.at("x"), streams.at("text")}, 1)}} : streams;
    };
    return unit;
}

Unit singleBlock(const DitConfig& config, std::int64_t index) {
    const std::int64_t width = config.width();
    Unit unit{.name = "single_blocks." + std::to_string(index),
              .reads = {"x", "condition", "rotary", "text_lengths"},
              .isBlock = true,
              .isRoutable = true};
    declareAdaptable(unit, "modulation.linear", {3 * width, width});
    declareAdaptable(unit, "linear1", {3 * width + config.hiddenWidth, width});
    declareAdaptable(unit, "linear2", {width, width + config.hiddenWidth});
    declareHeadNorms(unit, "", config);
    unit.run = [config, name = unit.name](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        return {{"x", runSingleBlock(config, weights.in(name), inputs, pass)}};
    };
    return unit;
}

}  // namespace danlu::hunyuan
