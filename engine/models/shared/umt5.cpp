// T5's residual stream grows past the range of fp16, so it stays in fp32 here whatever type the weights have.

#include "models/shared/umt5.h"

#include <cmath>

#include "models/discovery/config_reader.h"

namespace danlu {
namespace {

constexpr std::int64_t kMostT5Layers = 256;

Tensor normalise(const Tensor& hidden_BLD, const Tensor& weight, const Umt5Config& config) {
    return at::rms_norm(hidden_BLD, {config.width}, weight, config.epsilon);
}

Tensor project(const Tensor& input, const Tensor& weight) {
    return at::linear(input.to(weight.scalar_type()), weight);
}

/// Half of the buckets are for keys after the query. In each half, near distances have a bucket each and the others
/// are spaced logarithmically.
Tensor positionBuckets(std::int64_t length, const Umt5Config& config, at::Device device) {
    const std::int64_t half = config.positionBuckets / 2;
    const std::int64_t exact = half / 2;
    const Tensor positions_L = at::arange(length, at::device(device).dtype(at::kLong));
    const Tensor offset_LL = positions_L.unsqueeze(0) - positions_L.unsqueeze(1);
    const Tensor distance_LL = offset_LL.abs();
    const double range = std::log(static_cast<double>(config.longestDistance) / static_cast<double>(exact));
    const Tensor fraction_LL = at::log(distance_LL.clamp_min(exact).to(at::kFloat) / exact) / range;
    const Tensor far_LL = (exact + (fraction_LL * (half - exact)).to(at::kLong)).clamp_max(half - 1);
    return at::where(distance_LL < exact, distance_LL, far_LL) + (offset_LL > 0) * half;
}

Tensor attend(const Weights& weights, const Tensor& input_BLD, const Tensor& positionBias, const Umt5Config& config) {
    const auto heads = [&](const char* name) {
        return project(input_BLD, weights[name]).unflatten(-1, {config.heads, config.headWidth}).transpose(1, 2);
    };
    const Tensor buckets_LL = positionBuckets(input_BLD.size(1), config, input_BLD.device());
    const Tensor bias_HLL = at::embedding(positionBias, buckets_LL).permute({2, 0, 1});
    // T5 does not divide by the root of the head's width.
    const Tensor scores_BHLL = at::matmul(heads("q.weight"), heads("k.weight").mT()) + bias_HLL;
    const Tensor values_BHLK = heads("v.weight");
    const Tensor mixed_BHLK = at::matmul(scores_BHLL.softmax(-1).to(values_BHLK.scalar_type()), values_BHLK);
    return project(mixed_BHLK.transpose(1, 2).flatten(2), weights["o.weight"]);
}

Tensor feedForward(const Weights& weights, const Tensor& input_BLD) {
    const Tensor gate_BLF = at::gelu(project(input_BLD, weights["wi_0.weight"]).to(at::kFloat), "tanh");
    const Tensor gated_BLF = gate_BLF * project(input_BLD, weights["wi_1.weight"]);
    // This product is the one that overflows fp16.
    const Tensor& output = weights["wo.weight"];
    return project(gated_BLF, output.scalar_type() == at::kHalf ? output.to(at::kFloat) : output);
}

Unit embeddingUnit(const Umt5Config& config) {
    return {.name = "umt5.embedding",
            .weights = {{"shared.weight", {config.vocabulary, config.width}}},
            .reads = {"ids"},
            .run = [](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
                return {{"hidden", at::embedding(weights["shared.weight"], inputs.at("ids")).to(at::kFloat)}};
            }};
}

Unit layerUnit(const Umt5Config& config, std::int64_t index) {
    const std::string first = "encoder.block." + std::to_string(index) + ".layer.0";
    const std::string second = "encoder.block." + std::to_string(index) + ".layer.1";
    const std::string bias = (config.sharesPositionBias ? "encoder.block.0.layer.0" : first) +
                             ".SelfAttention.relative_attention_bias.weight";
    const std::int64_t inner = config.heads * config.headWidth;
    return {.name = "umt5.layer." + std::to_string(index),
            .weights = {{.name = first + ".layer_norm.weight", .shape = {config.width}, .fullPrecision = true},
                        {first + ".SelfAttention.q.weight", {inner, config.width}},
                        {first + ".SelfAttention.k.weight", {inner, config.width}},
                        {first + ".SelfAttention.v.weight", {inner, config.width}},
                        {first + ".SelfAttention.o.weight", {config.width, inner}},
                        {.name = bias, .shape = {config.positionBuckets, config.heads}, .fullPrecision = true},
                        {.name = second + ".layer_norm.weight", .shape = {config.width}, .fullPrecision = true},
                        {second + ".DenseReluDense.wi_0.weight", {config.feedForwardWidth, config.width}},
                        {second + ".DenseReluDense.wi_1.weight", {config.feedForwardWidth, config.width}},
                        {second + ".DenseReluDense.wo.weight", {config.width, config.feedForwardWidth}}},
            .reads = {"hidden"},
            .run = [=](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
                Tensor hidden_BLD = inputs.at("hidden");
                const auto inputOf = [&](const std::string& part) {
                    return normalise(hidden_BLD, weights.in(part)["layer_norm.weight"], config);
                };
                hidden_BLD =
                    hidden_BLD + attend(weights.in(first).in("SelfAttention"), inputOf(first), weights[bias], config);
                hidden_BLD = hidden_BLD + feedForward(weights.in(second).in("DenseReluDense"), inputOf(second));
                return {{"hidden", hidden_BLD}};
            },
            .isBlock = true};
}

Unit finalNormUnit(const Umt5Config& config) {
    const std::string name = "encoder.final_layer_norm.weight";
    return {.name = "umt5.norm",
            .weights = {{.name = name, .shape = {config.width}, .fullPrecision = true}},
            .reads = {"hidden"},
            .run = [=](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
                return {{"text", normalise(inputs.at("hidden"), weights[name], config)}};
            }};
}

}  // namespace

Umt5Config Umt5Config::parse(const Json& config) {
    const bool isT5 = config.contains("model_type") && config.at("model_type") == "t5";
    const ConfigReader reader(config, isT5 ? "T5" : "umT5");
    if (!isT5) reader.expect("model_type", "umt5");
    reader.expect("feed_forward_proj", "gated-gelu");
    const Umt5Config parsed{.vocabulary = reader.size("vocab_size", isT5 ? 32128 : 250112),
                            .width = reader.size("d_model", 512),
                            .layers = reader.size("num_layers", 8, kMostT5Layers),
                            .heads = reader.size("num_heads", 6),
                            .headWidth = reader.size("d_kv", 64),
                            .feedForwardWidth = reader.size("d_ff", 1024),
                            .positionBuckets = reader.size("relative_attention_num_buckets", 32),
                            .longestDistance = reader.size("relative_attention_max_distance", 128),
                            .epsilon = reader.positive("layer_norm_epsilon", 1e-6),
                            .sharesPositionBias = isT5};
    const std::int64_t exactDistances = parsed.positionBuckets / 4;
    reader.check("relative_attention_num_buckets", exactDistances >= 1 && exactDistances < parsed.longestDistance);
    return parsed;
}

Network umt5Network(const Umt5Config& config) {
    Network network{embeddingUnit(config)};
    for (std::int64_t index = 0; index < config.layers; ++index) network.push_back(layerUnit(config, index));
    network.push_back(finalNormUnit(config));
    return network;
}

std::vector<TensorMap> encodeWithT5(const Component& encoder, std::span<const std::string> texts,
                                    const std::function<std::vector<std::int64_t>(std::string_view)>& tokenize,
                                    const Placement& placement) {
    std::vector<TensorMap> inputs;
    for (const std::string& text : texts) inputs.push_back({{"ids", at::tensor(tokenize(text)).unsqueeze(0)}});
    // T5's activations overflow fp16.
    const at::ScalarType type = placement.type == at::kHalf ? at::kFloat : placement.type;
    std::vector<TensorMap> encoded = runStreamed(encoder, std::move(inputs), {placement.device, type});
    for (TensorMap& each : encoded) each = {{"text", each.at("text")[0].to(placement.type)}};
    return encoded;
}

}  // namespace danlu
