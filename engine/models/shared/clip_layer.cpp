#include "models/shared/clip_layer.h"

#include "nn/attention/attention.h"
#include "nn/linear.h"
#include "nn/norms.h"

namespace danlu {
namespace {

constexpr std::int64_t kMostClipLayers = 256;

using Gelu = ClipLayerConfig::Gelu;

Tensor geluOf(const Tensor& x, Gelu kind) {
    if (kind == Gelu::Quick) return x * at::sigmoid(1.702 * x);
    return at::gelu(x, kind == Gelu::Tanh ? "tanh" : "none");
}

Tensor runLayer(const ClipLayerConfig& config, const Weights& weights, Tensor x_BLD, bool causal, Pass& pass) {
    const auto normalised = [&](const char* name) {
        return layerNorm(x_BLD, weights.in(name)["weight"], weights.in(name)["bias"], config.epsilon);
    };
    const auto project = [&](const char* name, const Tensor& input) {
        return Linear(weights.in(name), pass)(input.to(weights.in(name)["weight"].scalar_type()));
    };
    const Tensor normed = normalised("layer_norm1");
    const auto heads = [&](const char* name) { return project(name, normed).unflatten(2, {config.heads, -1}); };
    const Tensor query = heads("self_attn.q_proj");
    const Tensor key = heads("self_attn.k_proj");
    const Tensor value = heads("self_attn.v_proj");
    const Tensor mixed = causal ? attendCausally(query, key, value, pass) : attend(query, key, value, {}, pass);
    x_BLD = x_BLD + project("self_attn.out_proj", mixed.flatten(2));

    const Tensor hidden = project("mlp.fc1", normalised("layer_norm2"));
    return x_BLD + project("mlp.fc2", geluOf(hidden, config.gelu));
}

}  // namespace

ClipLayerConfig ClipLayerConfig::parse(const Json& config, std::int64_t defaultWidth, std::int64_t defaultHeads) {
    const ConfigReader reader(config, "CLIP");
    const ClipLayerConfig parsed{.width = reader.size("hidden_size", defaultWidth),
                                 .layers = reader.size("num_hidden_layers", 12, kMostClipLayers),
                                 .heads = reader.size("num_attention_heads", defaultHeads),
                                 .feedForwardWidth = reader.size("intermediate_size", 4 * defaultWidth),
                                 .gelu = config.value("hidden_act", Json()) == "gelu" ? Gelu::Exact : Gelu::Quick,
                                 .epsilon = reader.positive("layer_norm_eps", 1e-5)};
    if (parsed.gelu == Gelu::Quick) reader.expect("hidden_act", "quick_gelu");
    reader.check("num_attention_heads", parsed.width % parsed.heads == 0);
    return parsed;
}

Unit clipLayer(const ClipLayerConfig& config, const std::string& module, bool causal) {
    Unit unit{.name = module, .reads = {"features"}, .isBlock = true};
    for (const char* name : {".layer_norm1", ".layer_norm2"}) {
        declareLinear(unit.weights, {.name = module + name, .shape = {config.width}, .fullPrecision = true});
    }
    for (const char* name : {".self_attn.q_proj", ".self_attn.k_proj", ".self_attn.v_proj", ".self_attn.out_proj"}) {
        declareLinear(unit.weights, {module + name, {config.width, config.width}});
    }
    declareLinear(unit.weights, {module + ".mlp.fc1", {config.feedForwardWidth, config.width}});
    declareLinear(unit.weights, {module + ".mlp.fc2", {config.width, config.feedForwardWidth}});
    unit.run = [=](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        return {{"features", runLayer(config, weights.in(module), inputs.at("features"), causal, pass)}};
    };
    return unit;
}

}  // namespace danlu
