#include "models/families/cosyvoice/flow/flow_parts.h"
#include "nn/linear.h"

namespace danlu::cosyvoice {
namespace {

constexpr const char* kTokenStream = "token_stream";

Unit speechTokenEmbedding(const FlowConfig& config) {
    const auto run = [](const Weights& weights, const TensorMap& inputs, Pass&) -> TensorMap {
        return {{kTokenStream, at::embedding(weights["input_embedding.weight"], inputs.at("tokens"))}};
    };
    const std::int64_t width = config.dit ? config.mel.bins : config.encoder.inputWidth;
    return {.name = "input_embedding",
            .weights = {{"input_embedding.weight", {config.vocabulary, width}}},
            .reads = {"tokens"},
            .run = run};
}

Unit lookaheadLayer(const std::string& name, std::int64_t width, std::int64_t innerWidth) {
    const auto run = [name](const Weights& all, const TensorMap& inputs, Pass&) -> TensorMap {
        const Weights weights = all.in(name);
        const Tensor& x = inputs.at(kTokenStream);
        const Tensor ahead = convolveFrames(weights.in("conv1"), x * inputs.at("token_mask"), 0, kLookahead);
        return {{kTokenStream, x + convolveFrames(weights.in("conv2"), at::leaky_relu(ahead), 2, 0)}};
    };
    Unit unit{.name = name, .reads = {kTokenStream, "token_mask"}, .run = run};
    declareLinear(unit.weights, {name + ".conv1", {innerWidth, width, kLookahead + 1}});
    declareLinear(unit.weights, {name + ".conv2", {width, innerWidth, 3}});
    return unit;
}

Tensor repeatedForEachFrame(const Tensor& tokens_BLD) {
    return tokens_BLD.unsqueeze(2).expand({-1, -1, kFramesPerToken, -1}).flatten(1, 2);
}

/// All that CosyVoice 3 has of an encoder.
Unit repeatingLookahead(const FlowConfig& config) {
    Unit unit = lookaheadLayer("pre_lookahead_layer", config.mel.bins, config.dit->lookaheadWidth);
    unit.run = [run = unit.run](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        return {{kEncodedTokens, repeatedForEachFrame(run(weights, inputs, pass).at(kTokenStream))}};
    };
    return unit;
}

Unit tokenUpsampler(std::int64_t width) {
    const std::string name = "encoder.up_layer.conv";
    const auto run = [name](const Weights& weights, const TensorMap& inputs, Pass&) -> TensorMap {
        const Tensor repeated = repeatedForEachFrame(inputs.at(kTokenStream));
        return {{kTokenStream, convolveFrames(weights.in(name), repeated, 2 * kFramesPerToken, 0)}};
    };
    Unit unit{.name = name, .reads = {kTokenStream}, .run = run};
    declareLinear(unit.weights, {name, {width, width, 2 * kFramesPerToken + 1}});
    return unit;
}

Network upsamplingEncoder(const EncoderConfig& config) {
    Network network{encoderEmbedding(config, "encoder.embed", kTokenStream),
                    lookaheadLayer("encoder.pre_lookahead_layer", config.width, config.width)};
    std::ranges::move(encoderBlocks(config, "encoder.encoders", config.layers, kTokenStream, "token_reach"),
                      std::back_inserter(network));
    network.push_back(tokenUpsampler(config.width));
    network.push_back(encoderEmbedding(config, "encoder.up_embed", kTokenStream));
    std::ranges::move(encoderBlocks(config, "encoder.up_encoders", kUpsampledBlocks, kTokenStream, "frame_reach"),
                      std::back_inserter(network));
    network.push_back(encoderNorm(config, "encoder.after_norm", kTokenStream));
    return network;
}

Unit melProjection(const FlowConfig& config) {
    const char* result = config.causal ? kEncodedTokens : kTokenStream;
    const auto run = [result](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        return {{result, Linear(weights.in("encoder_proj"), pass)(inputs.at(kTokenStream))}};
    };
    Unit unit{.name = "encoder_proj", .reads = {kTokenStream}, .run = run};
    declareLinear(unit.weights, {unit.name, {config.mel.bins, config.encoder.width}});
    return unit;
}

Unit lengthRegulator(const FlowConfig& config) {
    // Each stage is a convolution, a norm and an activation in one flat list.
    const auto layer = [](std::int64_t stage, int place) {
        return "length_regulator.model." + std::to_string(3 * stage + place);
    };
    const std::int64_t stages = config.regulatorStages;
    const auto run = [=](const Weights& weights, const TensorMap& inputs, Pass&) -> TensorMap {
        const Tensor& mask = inputs.at(maskName(0));
        Tensor x = inputs.at("stretch").bmm(inputs.at(kTokenStream).to(at::kFloat)).to(mask.scalar_type());
        for (std::int64_t i = 0; i < stages; ++i) {
            x = convolveFrames(weights.in(layer(i, 0)), x * mask, 1, 1);
            x = at::mish(maskedGroupNorm(weights.in(layer(i, 1)), x, mask, 1));
        }
        return {{kEncodedTokens, convolveFrames(weights.in(layer(stages, 0)), x)}};
    };
    Unit unit{.name = "length_regulator", .reads = {kTokenStream, "stretch", maskName(0)}, .run = run};
    const std::int64_t bins = config.mel.bins;
    for (std::int64_t i = 0; i < stages; ++i) {
        declareLinear(unit.weights, {layer(i, 0), {bins, bins, 3}});
        declareNorm(unit.weights, layer(i, 1), bins);
    }
    declareLinear(unit.weights, {layer(stages, 0), {bins, bins, 1}});
    return unit;
}

/// The sampler needs the encoder's result at every step, and computes it at the first.
Unit unlessEncoded(Unit unit) {
    std::ranges::move(std::exchange(unit.reads, {}), std::back_inserter(unit.mayRead));
    unit.mayRead.emplace_back(kEncodedTokens);
    unit.run = [run = std::move(unit.run)](const Weights& weights, const TensorMap& inputs, Pass& pass) {
        return inputs.contains(kEncodedTokens) ? TensorMap() : run(weights, inputs, pass);
    };
    return unit;
}

}  // namespace

Network flowEncoder(const FlowConfig& config) {
    Network network;
    if (!config.dit) {
        network = config.causal ? upsamplingEncoder(config.encoder)
                                : encoder(config.encoder, "encoder", kTokenStream, "token_reach");
    }
    network.insert(network.begin(), speechTokenEmbedding(config));
    network.push_back(config.dit ? repeatingLookahead(config) : melProjection(config));
    if (!config.causal) network.push_back(lengthRegulator(config));
    for (Unit& unit : network) unit = unlessEncoded(std::move(unit));
    return network;
}

}  // namespace danlu::cosyvoice
