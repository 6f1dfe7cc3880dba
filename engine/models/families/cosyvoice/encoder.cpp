#include "models/families/cosyvoice/encoder.h"

#include "models/discovery/config_reader.h"
#include "nn/dropout.h"
#include "nn/linear.h"
#include "nn/norms.h"

namespace danlu::cosyvoice {
namespace {

constexpr std::int64_t kMostEncoderLayers = 256;
constexpr double kEncoderBlockEpsilon = 1e-12;
constexpr double kEncoderOuterEpsilon = 1e-5;
/// Keys, values and the projected distances, each [1, L, heads, width / heads].
constexpr std::array kEncoderMemories{".keys", ".values", ".distances"};

void declareEncoderNorm(Unit& unit, const std::string& module, std::int64_t width) {
    for (const char* name : {".weight", ".bias"})
        unit.weights.push_back({.name = module + name, .shape = {width}, .fullPrecision = true});
}

Tensor applyEncoderNorm(const Weights& module, const Tensor& x, double epsilon) {
    return layerNorm(x, module["weight"], module["bias"], epsilon);
}

/// [1, count, width]: sines and cosines in turn, of the distances from `farthest` downwards.
Tensor distanceTable(std::int64_t farthest, std::int64_t count, const Tensor& like_BLD) {
    const at::TensorOptions options = like_BLD.options().dtype(at::kFloat);
    const std::int64_t width = like_BLD.size(2);
    const Tensor rates = at::arange(0, width, 2, options).mul_(-std::log(10000.0) / static_cast<double>(width)).exp_();
    const Tensor angles = at::arange(farthest, farthest - count, -1, options).view({1, -1, 1}) * rates;
    return at::stack({angles.sin(), angles.cos()}, 3).flatten(2).to(like_BLD.scalar_type());
}

/// From scores by falling distance to scores by key: each query's row starts one column further left than the last.
Tensor alignWithKeys(const Tensor& scores_BHQP, std::int64_t keys) {
    const std::int64_t queries = scores_BHQP.size(2);
    const std::int64_t stride = scores_BHQP.size(3) - 1;
    if (queries == 1) return scores_BHQP.narrow(3, 0, keys);
    return scores_BHQP.flatten(2)
        .narrow(2, queries - 1, queries * stride)
        .unflatten(2, {queries, stride})
        .narrow(3, 0, keys);
}

struct EncoderBlock {
    EncoderConfig config;
    std::string name;
    std::string stream;
    std::string reach;

    [[nodiscard]] bool causal() const { return config.chunk == 1; }
    [[nodiscard]] const char* attentionNorm() const { return config.conformer ? "norm_mha" : "norm1"; }
    [[nodiscard]] const char* feedForwardNorm() const { return config.conformer ? "norm_ff" : "norm2"; }

    Tensor attend(const Weights& weights, const Tensor& x_BLD, const TensorMap& inputs, TensorMap& outputs,
                  const Pass& pass) const {
        const auto heads = [&](const char* layer, const Tensor& input) {
            return Linear(weights.in(layer), pass)(input).unflatten(2, {config.heads, -1});
        };
        const bool remembers = inputs.contains(name + ".keys");
        const std::int64_t length = x_BLD.size(1);
        const std::int64_t past = remembers ? inputs.at(name + ".keys").size(1) : 0;
        const std::int64_t keys = past + length;
        // A causal block needs no distance below 0, but alignWithKeys needs one spare column.
        const std::int64_t newDistances = !causal() ? 2 * length - 1 : past > 0 ? length : length + 1;
        Tensor key = heads("linear_k", x_BLD);
        Tensor value = heads("linear_v", x_BLD);
        Tensor distance = heads("linear_pos", distanceTable(keys - 1, newDistances, x_BLD));
        if (remembers) {
            key = outputs[name + ".keys"] = at::cat({inputs.at(name + ".keys"), key}, 1);
            value = outputs[name + ".values"] = at::cat({inputs.at(name + ".values"), value}, 1);
            distance = outputs[name + ".distances"] = at::cat({distance, inputs.at(name + ".distances")}, 1);
        }

        const Tensor query = heads("linear_q", x_BLD);
        const double scale = 1 / std::sqrt(static_cast<double>(query.size(3)));
        const auto score = [&](const char* bias, const Tensor& against) {
            return ((query + weights[bias]) * scale).transpose(1, 2).matmul(against.permute({0, 2, 3, 1}));
        };
        Tensor scores = score("pos_bias_u", key) + alignWithKeys(score("pos_bias_v", distance), keys);
        const auto hideFrom = [&](const Tensor& first) {
            scores.masked_fill_(at::arange(keys, first.options()).ge(first), -std::numeric_limits<double>::infinity());
        };
        if (causal()) hideFrom(at::arange(past + 1, keys + 1, x_BLD.options().dtype(at::kLong)).unsqueeze(1));
        if (!reach.empty()) hideFrom(inputs.at(reach).unsqueeze(1).unsqueeze(3));
        scores = scores.softmax(3);
        scores = Dropout(inputs, name)(scores, config.attentionDropout, "scores");
        return Linear(weights.in("linear_out"), pass)(scores.matmul(value.transpose(1, 2)).transpose(1, 2).flatten(2));
    }

    TensorMap operator()(const Weights& all, const TensorMap& inputs, Pass& pass) const {
        const Weights weights = all.in(name);
        const Dropout drop(inputs, name);
        TensorMap outputs;
        Tensor x = inputs.at(stream);
        const auto normed = [&](const char* norm) {
            return applyEncoderNorm(weights.in(norm), x, kEncoderBlockEpsilon);
        };
        x = x + drop(attend(weights.in("self_attn"), normed(attentionNorm()), inputs, outputs, pass), config.dropout,
                     "attention");
        Tensor wide = Linear(weights.in("feed_forward.w_1"), pass)(normed(feedForwardNorm()));
        wide = drop(config.conformer ? at::silu(wide) : at::relu(wide), config.dropout, "wide");
        outputs[stream] = x + drop(Linear(weights.in("feed_forward.w_2"), pass)(wide), config.dropout, "feed_forward");
        return outputs;
    }
};

Unit encoderBlockUnit(const EncoderBlock& block) {
    const EncoderConfig& config = block.config;
    Unit unit{.name = block.name, .reads = {block.stream}, .run = block, .isBlock = true, .mayRead = {kDropoutKeys}};
    if (!block.reach.empty()) unit.reads.push_back(block.reach);
    for (const char* memory : kEncoderMemories) unit.mayRead.push_back(unit.name + memory);
    const auto linear = [&](const char* name, std::int64_t outputs, std::int64_t inputs) {
        declareLinear(unit.weights, {.name = unit.name + name, .shape = {outputs, inputs}, .adaptable = true});
    };
    for (const char* name :
         {".self_attn.linear_q", ".self_attn.linear_k", ".self_attn.linear_v", ".self_attn.linear_out"})
        linear(name, config.width, config.width);
    unit.weights.push_back({unit.name + ".self_attn.linear_pos.weight", {config.width, config.width}});
    for (const char* name : {".self_attn.pos_bias_u", ".self_attn.pos_bias_v"})
        unit.weights.push_back({unit.name + name, {config.heads, config.width / config.heads}});
    linear(".feed_forward.w_1", config.feedForwardWidth, config.width);
    linear(".feed_forward.w_2", config.width, config.feedForwardWidth);
    for (const char* norm : {block.attentionNorm(), block.feedForwardNorm()})
        declareEncoderNorm(unit, unit.name + "." + norm, config.width);
    return unit;
}

}  // namespace

EncoderConfig EncoderConfig::parse(const Json& config) {
    const ConfigReader reader(config, "CosyVoice");
    reader.check("encoder", config.is_object() && config.value("_class", Json()).is_string());
    const auto rate = [&](const char* key, double fallback) {
        const Json value = config.value(key, Json(fallback));
        reader.check(key, value.is_number() && value >= 0 && value < 1);
        return value.get<double>();
    };
    const Json chunk = config.value("static_chunk_size", Json(0));
    reader.check("static_chunk_size", chunk.is_number_integer() && chunk >= 0);
    const EncoderConfig parsed{.inputWidth = reader.size("input_size", 512),
                               .width = reader.size("output_size", 256),
                               .heads = reader.size("attention_heads", 4),
                               .feedForwardWidth = reader.size("linear_units", 2048),
                               .layers = reader.size("num_blocks", 6, kMostEncoderLayers),
                               .conformer = config["_class"].get<std::string>().ends_with("ConformerEncoder"),
                               .rectifiesInput = config.value("input_layer", Json()) == "linear_legacy",
                               .chunk = chunk.get<std::int64_t>(),
                               .dropout = rate("dropout_rate", 0.1),
                               .positionDropout = rate("positional_dropout_rate", 0.1),
                               .attentionDropout = rate("attention_dropout_rate", 0)};
    if (!parsed.conformer) reader.expect("_class", "cosyvoice.transformer.encoder.TransformerEncoder");
    if (!parsed.rectifiesInput) reader.expect("input_layer", "linear");
    reader.expect("pos_enc_layer_type", "rel_pos_espnet");
    reader.expect("selfattention_layer_type", "rel_selfattn");
    reader.expect("activation_type", parsed.conformer ? "swish" : "relu");
    for (const char* key : {"normalize_before", "key_bias"}) reader.expect(key, true);
    for (const char* key : {"use_cnn_module", "macaron_style", "use_dynamic_chunk"}) reader.expect(key, false);
    reader.check("attention_heads", parsed.width % parsed.heads == 0);
    reader.check("output_size", parsed.width % 2 == 0);
    return parsed;
}

Unit encoderEmbedding(const EncoderConfig& config, const std::string& module, const std::string& stream) {
    Unit unit{.name = module, .reads = {stream}, .mayRead = {kDropoutKeys}};
    declareLinear(unit.weights, {module + ".out.0", {config.width, config.inputWidth}});
    declareEncoderNorm(unit, module + ".out.1", config.width);
    unit.run = [=](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in(module);
        const Dropout drop(inputs, module);
        Tensor x = Linear(weights.in("out.0"), pass)(inputs.at(stream));
        x = drop(applyEncoderNorm(weights.in("out.1"), x, kEncoderOuterEpsilon), config.dropout, "input");
        if (config.rectifiesInput) x = at::relu(x);
        return {{stream, drop(x * std::sqrt(static_cast<double>(config.width)), config.positionDropout, "scaled")}};
    };
    return unit;
}

Network encoderBlocks(const EncoderConfig& config, const std::string& module, std::int64_t count,
                      const std::string& stream, const std::string& reach) {
    Network blocks;
    for (std::int64_t index = 0; index < count; ++index)
        blocks.push_back(encoderBlockUnit({config, module + "." + std::to_string(index), stream, reach}));
    return blocks;
}

Unit encoderNorm(const EncoderConfig& config, const std::string& module, const std::string& stream) {
    Unit unit{.name = module, .reads = {stream}};
    declareEncoderNorm(unit, module, config.width);
    unit.run = [=](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        return {{stream, applyEncoderNorm(weights.in(module), inputs.at(stream), kEncoderOuterEpsilon)}};
    };
    return unit;
}

Network encoder(const EncoderConfig& config, const std::string& module, const std::string& stream,
                const std::string& reach) {
    Network network = encoderBlocks(config, module + ".encoders", config.layers, stream, reach);
    network.insert(network.begin(), encoderEmbedding(config, module + ".embed", stream));
    network.push_back(encoderNorm(config, module + ".after_norm", stream));
    return network;
}

std::vector<std::string> encoderCacheNames(const EncoderConfig& config, const std::string& module) {
    std::vector<std::string> names;
    for (std::int64_t index = 0; index < config.layers; ++index) {
        for (const char* memory : kEncoderMemories) names.push_back(c10::str(module, ".encoders.", index, memory));
    }
    return names;
}

TensorMap emptyEncoderCache(const EncoderConfig& config, const std::string& module, const Placement& placement) {
    TensorMap cache;
    for (const std::string& name : encoderCacheNames(config, module)) {
        cache[name] = at::empty({1, 0, config.heads, config.width / config.heads},
                                at::dtype(placement.type).device(placement.device));
    }
    return cache;
}

}  // namespace danlu::cosyvoice
