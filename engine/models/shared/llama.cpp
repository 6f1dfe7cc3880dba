#include "models/shared/llama.h"

#include <algorithm>
#include <numbers>

#include "models/discovery/config_reader.h"
#include "nn/attention/attention.h"
#include "nn/autograd.h"
#include "nn/norms.h"
#include "nn/swiglu.h"
#include "nn/token_scores.h"

namespace danlu {
namespace {

constexpr std::int64_t kMostLayers = 256;

std::int64_t offsetIn(const TensorMap& inputs) {
    return inputs.contains("offset") ? inputs.at("offset").item<std::int64_t>() : 0;
}

std::string embeddingOf(const LlamaConfig& config) {
    return config.prefix + config.trunk + "embed_tokens";
}

/// The heads that share a key head stand in for so many queries, so the cache is not copied for each of them.
Tensor attendToCache(const Tensor& query_B1HD, const Tensor& known, Pass& pass) {
    TORCH_CHECK(query_B1HD.size(1) == 1, "After the first pass, a decoder takes one position at a time");
    const Tensor grouped = query_B1HD.squeeze(1).unflatten(1, {known.size(3), -1}).transpose(1, 2).contiguous();
    return attend(grouped, known[0], known[1], {}, pass).transpose(1, 2).flatten(1).unsqueeze(1);
}

Tensor selfAttention(const LlamaConfig& config, const Weights& weights, const Tensor& x_BLD, const TensorMap& inputs,
                     std::int64_t layer, Pass& pass) {
    const auto linear = [&](const char* name) { return Linear(weights.in(name), pass); };
    const std::vector<Tensor> parts = LinearGroup({linear("q_proj"), linear("k_proj"), linear("v_proj")})(x_BLD);
    const auto heads = [&](int part) { return parts[part].unflatten(2, {-1, config.headWidth}); };
    const auto turned = [&](int part, const char* norm) {
        const Tensor x_BLHD = config.architecture.hasQkNorm
                                  ? rmsNormOfHeads(heads(part), weights.in(norm)["weight"], config.epsilon)
                                  : heads(part);
        return rotateHalves(x_BLHD, inputs.at(kRopeTable));
    };
    const Tensor query = turned(0, "q_norm");
    const Tensor key = turned(1, "k_norm");
    const Tensor value = heads(2);
    const Linear output = linear("o_proj");
    if (inputs.contains("cache")) {
        const std::int64_t offset = offsetIn(inputs);
        const Tensor known = inputs.at("cache")[layer].narrow(2, 0, offset + x_BLD.size(1));
        known.slice(2, offset).copy_(at::stack({key, value}));
        if (offset > 0) return output(attendToCache(query, known, pass));
    }
    return output(
        attendCausally(query, repeatHeads(key, config.heads), repeatHeads(value, config.heads), pass).flatten(2));
}

Tensor closeWithSwiGlu(const Weights& weights, const Tensor& residual, const Tensor& x_BLD, const Pass& pass) {
    const Tensor wide = swiGlu(x_BLD, {weights.in("gate_proj"), pass}, {weights.in("up_proj"), pass});
    return Linear(weights.in("down_proj"), pass).addToResidual(residual, wide, pass);
}

/// Turns by the table's angles, or with a `direction` of -1 back. It computes in fp32 and rounds once.
Tensor turnHalves(const Tensor& x_BLHD, const Tensor& table, int direction) {
    Tensor turned = at::empty(x_BLHD.sizes(), x_BLHD.options());
    const Tensor halves = x_BLHD.unflatten(-1, {2, -1});
    const Tensor straight = halves * table[0].unsqueeze(-2);
    for (const int half : {0, 1}) {
        Tensor result = turned.unflatten(-1, {2, -1}).select(-2, half);
        at::addcmul_out(result, straight.select(-2, half), halves.select(-2, 1 - half), table[1],
                        half == 0 ? -direction : direction);
    }
    return turned;
}

Unit embeddingUnit(const LlamaConfig& config) {
    const auto run = [config](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        const Tensor& ids = inputs.at("ids");
        return {{"hidden", at::embedding(weights.in(embeddingOf(config))["weight"], ids)},
                {kRopeTable, llamaRopeTable(config, inputs, ids.size(1), ids.device())}};
    };
    return {.name = embeddingOf(config),
            .weights = {{embeddingOf(config) + ".weight", {config.vocabulary, config.width}}},
            .reads = {"ids"},
            .run = run,
            .mayRead = {"offset"}};
}

Unit layerUnit(const LlamaConfig& config, std::int64_t index) {
    Unit unit{.name = config.prefix + config.trunk + "layers." + std::to_string(index),
              .reads = {"hidden", kRopeTable},
              .isBlock = true,
              .mayRead = {"cache", "offset"}};
    const auto linear = [&](const std::string& name, std::int64_t outputs, std::int64_t inputs, bool hasBias = false) {
        unit.weights.push_back({.name = unit.name + name + ".weight", .shape = {outputs, inputs}, .adaptable = true});
        if (hasBias) unit.weights.push_back({unit.name + name + ".bias", {outputs}});
    };
    linear(".self_attn.q_proj", config.heads * config.headWidth, config.width, config.architecture.hasQkvBias);
    linear(".self_attn.k_proj", config.keyHeads * config.headWidth, config.width, config.architecture.hasQkvBias);
    linear(".self_attn.v_proj", config.keyHeads * config.headWidth, config.width, config.architecture.hasQkvBias);
    linear(".self_attn.o_proj", config.width, config.heads * config.headWidth);
    linear(".mlp.gate_proj", config.feedForwardWidth, config.width);
    linear(".mlp.up_proj", config.feedForwardWidth, config.width);
    linear(".mlp.down_proj", config.width, config.feedForwardWidth);
    for (const char* name : {".input_layernorm.weight", ".post_attention_layernorm.weight"}) {
        unit.weights.push_back({.name = unit.name + name, .shape = {config.width}, .fullPrecision = true});
    }
    if (config.architecture.hasQkNorm) {
        for (const char* name : {".self_attn.q_norm.weight", ".self_attn.k_norm.weight"})
            unit.weights.push_back({.name = unit.name + name, .shape = {config.headWidth}, .fullPrecision = true});
    }
    unit.run = [config, index, module = unit.name](const Weights& all, const TensorMap& inputs,
                                                   Pass& pass) -> TensorMap {
        const Weights weights = all.in(module);
        const auto branch = [&](const Tensor& x, const char* norm) {
            return branchWithRmsNorm(x, weights.in(norm)["weight"], config.epsilon);
        };
        const auto afterAttention = [&](const Tensor& x) {
            const auto [normed, stream] = branch(x, "input_layernorm");
            return stream + selfAttention(config, weights.in("self_attn"), normed, inputs, index, pass);
        };
        const auto [normed, stream] = branch(afterAttention(inputs.at("hidden")), "post_attention_layernorm");
        return {{"hidden", closeWithSwiGlu(weights.in("mlp"), stream, normed, pass)}};
    };
    return unit;
}

Unit llamaOutput(const LlamaConfig& config) {
    const std::string module = config.tied ? embeddingOf(config) : config.prefix + "lm_head";
    const auto run = [module](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Linear head(weights.in(module), pass);
        if (inputs.contains("targets")) return scoreTokens(inputs.at("hidden"), head, inputs.at("targets"));
        return {{"logits", head(inputs.at("hidden").slice(1, inputs.contains("cache") ? -1 : 0))}};
    };
    return {.name = config.prefix + "lm_head",
            .weights = {{module + ".weight", {config.vocabulary, config.width}}},
            .reads = {"hidden"},
            .run = run,
            .mayRead = {"targets", "cache"}};
}

std::optional<LlamaConfig::RotaryStretch> parseStretch(const Json& scaling, const ConfigReader& whole) {
    const Json kind = scaling.is_object() ? scaling.value("rope_type", Json()) : Json();
    if (kind == "default") return std::nullopt;
    if (kind != "llama3") {
        whole.expect("rope_scaling", nullptr);
        whole.expect("rope_parameters", nullptr);
        return std::nullopt;
    }
    const ConfigReader reader(scaling, "Llama");
    const LlamaConfig::RotaryStretch stretch{reader.positive("factor", 8), reader.positive("low_freq_factor", 1),
                                             reader.positive("high_freq_factor", 4),
                                             reader.positive("original_max_position_embeddings", 8192)};
    reader.check("high_freq_factor", stretch.mostTurns > stretch.fewestTurns);
    return stretch;
}

}  // namespace

LlamaConfig LlamaConfig::parse(const Json& config, const LlamaArchitecture& architecture) {
    const ConfigReader reader(config, "Llama");
    // From version 5 on, transformers keeps all of RoPE's settings together.
    const Json rotary = config.value("rope_parameters", config.value("rope_scaling", Json()));
    const double base = reader.positive("rope_theta", 10000);
    const std::int64_t width = reader.size("hidden_size", 4096);
    const std::int64_t heads = reader.size("num_attention_heads", 32);
    const std::int64_t headWidth = architecture.defaultHeadWidth > 0 ? architecture.defaultHeadWidth : width / heads;
    const LlamaConfig parsed{
        .vocabulary = reader.size("vocab_size", 32000),
        .width = width,
        .layers = reader.size("num_hidden_layers", 32, kMostLayers),
        .heads = heads,
        .keyHeads = reader.size("num_key_value_heads", heads),
        .headWidth = reader.size("head_dim", headWidth),
        .feedForwardWidth = reader.size("intermediate_size", 11008),
        .epsilon = reader.positive("rms_norm_eps", 1e-6),
        .rotaryBase = rotary.is_object() ? ConfigReader(rotary, "Llama").positive("rope_theta", base) : base,
        .rotaryStretch = parseStretch(rotary, reader),
        .architecture = architecture,
        .tied = config.value("tie_word_embeddings", Json()) == true};
    reader.expect("model_type", architecture.modelType);
    reader.expect("hidden_act", "silu");
    for (const char* key : {"attention_bias", "mlp_bias", "use_sliding_window"}) reader.expect(key, false);
    reader.check("num_key_value_heads", parsed.heads % parsed.keyHeads == 0);
    reader.check("head_dim", parsed.headWidth > 0 && parsed.headWidth % 2 == 0);
    return parsed;
}

bool namesCausalModel(const Json& config) {
    const Json names = config.is_object() ? config.value("architectures", Json()) : Json();
    return std::ranges::any_of(
        names, [](const Json& name) { return name.is_string() && name.get<std::string>().ends_with("ForCausalLM"); });
}

Network llamaLayers(const LlamaConfig& config, std::int64_t layers) {
    Network network{embeddingUnit(config)};
    for (std::int64_t index = 0; index < layers; ++index) network.push_back(layerUnit(config, index));
    return network;
}

Network llamaHiddenStates(const LlamaConfig& config, const std::vector<std::int64_t>& states) {
    TORCH_CHECK(!states.empty() && std::ranges::min(states) >= 0 && std::ranges::max(states) <= config.layers,
                "The decoder has no such hidden states");
    Network network = llamaLayers(config, std::ranges::max(states));
    Unit stack{.name = config.prefix + "hidden_states"};
    for (const std::int64_t state : states) {
        stack.reads.push_back("hidden." + std::to_string(state));
        network[state].run = [run = network[state].run, name = stack.reads.back()](
                                 const Weights& weights, const TensorMap& inputs, Pass& pass) {
            TensorMap outputs = run(weights, inputs, pass);
            outputs[name] = outputs.at("hidden");
            return outputs;
        };
    }
    stack.run = [names = stack.reads](const Weights& /*weights*/, const TensorMap& inputs,
                                      Pass& /*pass*/) -> TensorMap {
        std::vector<Tensor> chosen;
        chosen.reserve(names.size());
        for (const std::string& name : names) chosen.push_back(inputs.at(name));
        return {{"hidden", at::stack(chosen, 2)}};
    };
    network.push_back(std::move(stack));
    return network;
}

Network llamaDecoder(const LlamaConfig& config) {
    const std::string gain = config.prefix + config.trunk + "norm.weight";
    const auto run = [=](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        return {{"hidden", rmsNorm(inputs.at("hidden"), weights[gain], config.epsilon)}};
    };
    Network network = llamaLayers(config, config.layers);
    network.push_back({.name = config.prefix + config.trunk + "norm",
                       .weights = {{.name = gain, .shape = {config.width}, .fullPrecision = true}},
                       .reads = {"hidden"},
                       .run = run});
    return network;
}

Network llamaBody(const LlamaConfig& config) {
    Network network = llamaDecoder(config);
    network.erase(network.begin());
    return network;
}

Tensor llamaRopeTable(const LlamaConfig& config, const TensorMap& inputs, std::int64_t length, at::Device device) {
    const std::int64_t first = offsetIn(inputs);
    return llamaRopeTableAt(config,
                            at::arange(first, first + length, at::dtype(at::kDouble).device(device)).unsqueeze(1));
}

Tensor llamaRopeTableAt(const LlamaConfig& config, const Tensor& positions) {
    const double decay = -2 * std::log(config.rotaryBase) / static_cast<double>(config.headWidth);
    Tensor rates = at::arange(config.headWidth / 2, positions.options()).mul_(decay).exp_();
    if (const auto& stretch = config.rotaryStretch) {
        const Tensor turns = rates * (stretch->originalContext / (2 * std::numbers::pi));
        const Tensor kept = ((turns - stretch->fewestTurns) / (stretch->mostTurns - stretch->fewestTurns)).clamp(0, 1);
        rates = at::lerp(rates / stretch->factor, rates, kept);
    }
    const Tensor angles = positions.unsqueeze(1) * rates;
    return at::stack({angles.cos(), angles.sin()}).to(at::kFloat);
}

Tensor rotateHalves(const Tensor& x_BLHD, const Tensor& table) {
    return differentiable({x_BLHD}, [&]() -> Derivation {
        return {turnHalves(x_BLHD, table, 1),
                [table](const Tensor& gradient) { return std::vector{turnHalves(gradient, table, -1)}; }};
    });
}

Network llamaWithOutput(const LlamaConfig& config) {
    Network network = llamaDecoder(config);
    network.push_back(llamaOutput(config));
    return network;
}

Tensor llamaCache(const LlamaConfig& config, std::int64_t length, const Placement& placement) {
    return at::empty({config.layers, 2, 1, length, config.keyHeads, config.headWidth},
                     at::dtype(placement.type).device(placement.device));
}

}  // namespace danlu
