#include "models/families/wan/dit/dit.h"

#include "models/families/wan/dit/modulation.h"
#include "nn/attention/attention.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/sequence.h"

namespace danlu::wan {
namespace {

constexpr bool kFullPrecision = true;

Tensor embedImage(const Weights& weights, const Tensor& features_BLD, const Pass& pass) {
    constexpr double kEpsilon = 1e-5;
    const Tensor normed = layerNorm(features_BLD, weights["norm1.weight"], weights["norm1.bias"], kEpsilon);
    const Tensor hidden = at::gelu(Linear(weights.in("ff.net.0.proj"), pass)(normed));
    return layerNorm(Linear(weights.in("ff.net.2"), pass)(hidden), weights["norm2.weight"], weights["norm2.bias"],
                     kEpsilon);
}

Unit embedding(const DitConfig& config) {
    const std::int64_t width = config.width();
    Unit unit{.name = "embedding", .reads = {"patches", "timesteps", "rotary", "text"}};
    declareLinear(unit.weights, {"patch_embedding",
                                 {width, config.inputChannels, config.patch[0], config.patch[1], config.patch[2]}});
    const auto declare = [&](const std::string& name, Shape shape, bool fullPrecision = false) {
        declareLinear(unit.weights, {"condition_embedder." + name, std::move(shape), fullPrecision});
    };
    declare("time_embedder.linear_1", {width, config.timestepWidth}, kFullPrecision);
    declare("time_embedder.linear_2", {width, width}, kFullPrecision);
    declare("time_proj", {6 * width, width}, kFullPrecision);
    declare("text_embedder.linear_1", {width, config.textWidth});
    declare("text_embedder.linear_2", {width, width});
    if (config.imageWidth > 0) {
        unit.reads.emplace_back("image");
        declare("image_embedder.norm1", {config.imageWidth}, kFullPrecision);
        declare("image_embedder.ff.net.0.proj", {config.imageWidth, config.imageWidth});
        declare("image_embedder.ff.net.2", {width, config.imageWidth});
        declare("image_embedder.norm2", {width}, kFullPrecision);
    }

    unit.run = [config](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const auto layer = [&](const char* name) { return Linear(weights.in("condition_embedder").in(name), pass); };
        const Tensor& timesteps_BK = inputs.at("timesteps");
        const Tensor waves = sinusoids(timesteps_BK.flatten(), config.timestepWidth).unflatten(0, timesteps_BK.sizes());
        const Tensor time_BKD = layer("time_embedder.linear_2")(at::silu(layer("time_embedder.linear_1")(waves)));
        const Tensor textHidden = at::gelu(layer("text_embedder.linear_1")(inputs.at("text")), "tanh");
        TensorMap outputs{{"x", Linear(weights.in("patch_embedding"), pass)(tokenShare(inputs.at("patches"), pass))},
                          {"turns", tokenShare(inputs.at("rotary"), pass)},
                          {"time", time_BKD},
                          {"modulation", layer("time_proj")(at::silu(time_BKD)).unflatten(2, {6, -1})},
                          {"text", layer("text_embedder.linear_2")(textHidden)}};
        if (config.imageWidth > 0) {
            outputs["image"] = embedImage(weights.in("condition_embedder.image_embedder"), inputs.at("image"), pass);
        }
        return outputs;
    };
    return unit;
}

class Attention {
public:
    Attention(const DitConfig& config, Weights weights, Pass& pass)
        : m_config(&config), m_weights(std::move(weights)), m_pass(&pass) {}

    [[nodiscard]] Tensor amongTokens(const Tensor& x_BND, const TensorMap& inputs) const {
        const Tensor& turns = inputs.at("turns");
        // Under a split, attention keeps other ranks' values, and a shared buffer would keep this rank's as well.
        const bool joinsValues = m_pass->sequence.size == 1;
        std::vector layers{layer("to_q"), layer("to_k")};
        if (joinsValues) layers.push_back(layer("to_v"));
        std::vector<Tensor> parts = LinearGroup(std::move(layers))(x_BND);
        const Tensor query = normedHeads("norm_q", std::exchange(parts[0], {}), turns);
        const Tensor key = normedHeads("norm_k", std::exchange(parts[1], {}), turns);
        if (!joinsValues) parts.push_back(layer("to_v")(x_BND));
        return output(attendAcrossSequence(query, key, heads(parts[2]), inputs.at("rotary").size(1), *m_pass));
    }

    /// The start image has an attention of its own, whose result is added to the text's.
    [[nodiscard]] Tensor toContext(const Tensor& x_BND, const TensorMap& inputs) const {
        const Tensor query = normedHeads("norm_q", layer("to_q")(x_BND));
        const std::vector<Tensor> text = LinearGroup({layer("to_k"), layer("to_v")})(inputs.at("text"));
        const Tensor fromText =
            attend(query, normedHeads("norm_k", text[0]), heads(text[1]), inputs.at("text_bias"), *m_pass);
        if (m_config->imageWidth == 0) return output(fromText);
        const std::vector<Tensor> image = LinearGroup({layer("add_k_proj"), layer("add_v_proj")})(inputs.at("image"));
        return output(fromText + attend(query, normedHeads("norm_added_k", image[0]), heads(image[1]), {}, *m_pass));
    }

private:
    [[nodiscard]] Linear layer(const std::string& name) const { return {m_weights.in(name), *m_pass}; }
    [[nodiscard]] Tensor heads(const Tensor& x_BND) const { return x_BND.unflatten(2, {m_config->heads, -1}); }
    [[nodiscard]] Tensor output(const Tensor& x_BNHD) const { return layer("to_out.0")(x_BNHD.flatten(2)); }

    /// The norm spans the whole width, not each head.
    [[nodiscard]] Tensor normedHeads(const std::string& norm, const Tensor& x_BND, const Tensor& turns = {}) const {
        return rmsNormOfHeads(heads(x_BND), m_weights[norm + ".weight"], m_config->epsilon, turns);
    }

    const DitConfig* m_config;
    Weights m_weights;
    Pass* m_pass;
};

TensorMap runBlock(const DitConfig& config, const Weights& weights, const TensorMap& inputs, Pass& pass) {
    constexpr int kAttention = 0;
    constexpr int kFeedForward = 1;
    const Modulation modulation(weights["scale_shift_table"] + inputs.at("modulation"), inputs, pass);

    const auto afterSelfAttention = [&](const Tensor& x) {
        const auto [normed, stream] = modulation.branch(x, kAttention, config.epsilon);
        const Tensor mixed = Attention(config, weights.in("attn1"), pass).amongTokens(normed, inputs);
        return modulation.addGated(stream, mixed, kAttention);
    };
    const auto afterCrossAttention = [&](const Tensor& x) {
        const auto [normed, stream] =
            config.normBeforeCrossAttention
                ? branchWithLayerNorm(x, weights["norm2.weight"], weights["norm2.bias"], config.epsilon)
                : Branch{x, x};
        return stream + Attention(config, weights.in("attn2"), pass).toContext(normed, inputs);
    };
    const Tensor x = afterCrossAttention(afterSelfAttention(inputs.at("x")));
    const auto [normed, stream] = modulation.branch(x, kFeedForward, config.epsilon);
    return {
        {"x", modulation.closeWithFeedForward(stream, normed, kFeedForward, Linear(weights.in("ffn.net.0.proj"), pass),
                                              Linear(weights.in("ffn.net.2"), pass), pass)}};
}

Unit block(const DitConfig& config, std::int64_t index) {
    const std::int64_t width = config.width();
    Unit unit{.name = "blocks." + std::to_string(index),
              .reads = {"x", "modulation", "first_frame", "rotary", "turns", "text", "text_bias"},
              .isBlock = true,
              .isRoutable = true};
    const auto linear = [&](const std::string& name, Shape shape) {
        declareLinear(unit.weights, {.name = unit.name + "." + name, .shape = std::move(shape), .adaptable = true});
    };
    const auto exact = [&](const std::string& name, Shape shape) {
        unit.weights.push_back({unit.name + "." + name, std::move(shape), kFullPrecision});
    };
    for (const std::string attention : {"attn1.", "attn2."}) {
        for (const char* name : {"to_q", "to_k", "to_v", "to_out.0"}) linear(attention + name, {width, width});
        for (const char* name : {"norm_q.weight", "norm_k.weight"}) exact(attention + name, {width});
    }
    if (config.imageWidth > 0) {
        unit.reads.emplace_back("image");
        for (const char* name : {"attn2.add_k_proj", "attn2.add_v_proj"}) linear(name, {width, width});
        exact("attn2.norm_added_k.weight", {width});
    }
    linear("ffn.net.0.proj", {config.hiddenWidth, width});
    linear("ffn.net.2", {width, config.hiddenWidth});
    exact("scale_shift_table", {1, 6, width});
    if (config.normBeforeCrossAttention) {
        for (const char* name : {"norm2.weight", "norm2.bias"}) exact(name, {width});
    }
    unit.run = [config, name = unit.name](const Weights& weights, const TensorMap& inputs, Pass& pass) {
        return runBlock(config, weights.in(name), inputs, pass);
    };
    return unit;
}

Unit head(const DitConfig& config) {
    Unit unit{.name = "head",
              .weights = {{"scale_shift_table", {1, 2, config.width()}, kFullPrecision}},
              .reads = {"x", "time", "first_frame"}};
    declareLinear(unit.weights, {"proj_out", {config.patchWidth(), config.width()}, kFullPrecision});
    unit.run = [config](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Modulation modulation(weights["scale_shift_table"] + inputs.at("time").unsqueeze(2), inputs, pass);
        const Tensor normed = modulation.branch(inputs.at("x").to(at::kFloat), 0, config.epsilon).normed;
        return {{"prediction", Linear(weights.in("proj_out"), pass)(normed)}};
    };
    return unit;
}

}  // namespace

Network dit(const DitConfig& config) {
    Network network{embedding(config)};
    for (std::int64_t index = 0; index < config.blocks; ++index) network.push_back(block(config, index));
    network.push_back(head(config));
    return network;
}

}  // namespace danlu::wan
