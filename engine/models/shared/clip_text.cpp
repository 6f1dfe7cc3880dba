#include "models/shared/clip_text.h"

#include "nn/linear.h"
#include "nn/norms.h"

namespace danlu {
namespace {

Unit embeddingUnit(const ClipTextConfig& config) {
    const std::string tokens = "text_model.embeddings.token_embedding.weight";
    const std::string positions = "text_model.embeddings.position_embedding.weight";
    const auto run = [=](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        const Tensor& ids = inputs.at("ids");
        return {{"features", at::embedding(weights[tokens], ids) + weights[positions].narrow(0, 0, ids.size(1))}};
    };
    return {.name = "text_model.embeddings",
            .weights = {{tokens, {config.vocabulary, config.width}},
                        {positions, {config.positions, config.width}, kFullPrecision}},
            .reads = {"ids"},
            .run = run};
}

Unit poolingUnit(const ClipTextConfig& config) {
    Unit unit{.name = "text_model.final_layer_norm", .reads = {"features"}};
    declareLinear(unit.weights, {unit.name, {config.width}, kFullPrecision});
    unit.run = [config, module = unit.name](const Weights& all, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        const Weights weights = all.in(module);
        return {{"pooled",
                 layerNorm(inputs.at("features").select(1, -1), weights["weight"], weights["bias"], config.epsilon)}};
    };
    return unit;
}

}  // namespace

ClipTextConfig ClipTextConfig::parse(const Json& config) {
    const ConfigReader reader(config, "CLIP");
    return {ClipLayerConfig::parse(config, 512, 8), reader.size("vocab_size", 49408),
            reader.size("max_position_embeddings", 77)};
}

Network clipTextNetwork(const ClipTextConfig& config) {
    Network network{embeddingUnit(config)};
    for (std::int64_t index = 0; index < config.layers; ++index) {
        network.push_back(clipLayer(config, "text_model.encoder.layers." + std::to_string(index), /*causal=*/true));
    }
    network.push_back(poolingUnit(config));
    return network;
}

}  // namespace danlu
