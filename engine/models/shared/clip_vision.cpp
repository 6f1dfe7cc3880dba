#include "models/shared/clip_vision.h"

#include "models/discovery/config_reader.h"
#include "nn/linear.h"
#include "nn/norms.h"
#include "nn/placement.h"

namespace danlu {
namespace {

constexpr std::int64_t kColours = 3;

Tensor normalise(const Weights& weights, const Tensor& x, const ClipVisionConfig& config) {
    return layerNorm(x, weights["weight"], weights["bias"], config.epsilon);
}

Tensor prepare(const ClipVisionConfig& config, const Tensor& pixels_BCHW) {
    const Tensor square =
        at::upsample_bicubic2d(pixels_BCHW.to(at::kFloat) / 255, {config.side, config.side}, /*align_corners=*/false);
    const auto byColour = [&](at::ArrayRef<float> values) {
        return upload(at::tensor(values).view({-1, 1, 1}), square.device());
    };
    return (square - byColour({0.48145466F, 0.4578275F, 0.40821073F})) /
           byColour({0.26862954F, 0.26130258F, 0.27577711F});
}

Unit embeddingUnit(const ClipVisionConfig& config) {
    const std::string module = "vision_model.embeddings";
    Unit unit{.name = "clip_vision.embedding",
              .weights = {{module + ".class_embedding", {config.width}, kFullPrecision},
                          {module + ".patch_embedding.weight",
                           {config.width, kColours, config.patch, config.patch},
                           kFullPrecision},
                          {module + ".position_embedding.weight", {config.tokens(), config.width}, kFullPrecision}},
              .reads = {"pixels"}};
    // The misspelling is transformers'.
    const std::string norm = "vision_model.pre_layrnorm";
    declareLinear(unit.weights, {norm, {config.width}, kFullPrecision});
    unit.run = [=](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in(module);
        const Tensor cells =
            prepare(config, inputs.at("pixels")).unflatten(3, {-1, config.patch}).unflatten(2, {-1, config.patch});
        const Tensor patches = cells.permute({0, 2, 4, 1, 3, 5}).flatten(3).flatten(1, 2);
        const Tensor tokens = at::cat(
            {weights["class_embedding"].view({1, 1, -1}), Linear(weights.in("patch_embedding"), pass)(patches)}, 1);
        return {{"features", normalise(all.in(norm), tokens + weights["position_embedding.weight"], config)}};
    };
    return unit;
}

}  // namespace

ClipVisionConfig ClipVisionConfig::parse(const Json& config) {
    const ConfigReader reader(config, "CLIP");
    const ClipVisionConfig parsed{ClipLayerConfig::parse(config, 768, 12), reader.size("image_size", 224, 4096),
                                  reader.size("patch_size", 32)};
    reader.expect("num_channels", kColours);
    reader.check("patch_size", parsed.side % parsed.patch == 0);
    return parsed;
}

Network clipVisionNetwork(const ClipVisionConfig& config, std::int64_t layers) {
    Network network{embeddingUnit(config)};
    for (std::int64_t index = 0; index < layers; ++index) {
        network.push_back(clipLayer(config, "vision_model.encoder.layers." + std::to_string(index), /*causal=*/false));
    }
    return network;
}

}  // namespace danlu
