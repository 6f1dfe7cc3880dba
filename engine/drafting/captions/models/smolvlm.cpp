#include "drafting/captions/models/smolvlm.h"

#include <fmt/format.h>

#include "drafting/captions/models/lanczos.h"
#include "models/shared/clip_layer.h"
#include "models/shared/vision/patches.h"
#include "nn/linear.h"
#include "nn/norms.h"
#include "tokenizers/cleaning/number_words.h"
#include "tokenizers/unicode.h"

namespace danlu::drafting::captions {
namespace {

constexpr const char* kSmolTitle = "SmolVLM2";

struct SigLipConfig {
    ClipLayerConfig layer;
    /// Of the square that it sees, in pixels.
    std::int64_t side = 0;
    std::int64_t patch = 0;
    /// The side of the squares of patches that become one feature.
    std::int64_t merge = 0;

    [[nodiscard]] std::int64_t patchesAcross() const { return side / patch; }
};

SigLipConfig parseSigLip(const Json& config) {
    const ConfigReader whole(config, kSmolTitle);
    const ConfigReader reader = whole.section("vision_config");
    const SigLipConfig parsed{.layer = {.width = reader.size("hidden_size", 1152),
                                        .layers = reader.size("num_hidden_layers", 12, 256),
                                        .heads = reader.size("num_attention_heads", 16),
                                        .feedForwardWidth = reader.size("intermediate_size", 3072),
                                        .gelu = ClipLayerConfig::Gelu::Tanh,
                                        .epsilon = reader.positive("layer_norm_eps", 1e-6)},
                              .side = reader.size("image_size", 224, 1024),
                              .patch = reader.size("patch_size", 32),
                              .merge = whole.size("scale_factor", 2, 16)};
    reader.expect("hidden_act", "gelu_pytorch_tanh");
    reader.check("num_attention_heads", parsed.layer.width % parsed.layer.heads == 0);
    whole.check("scale_factor", parsed.patchesAcross() > 0 && parsed.patchesAcross() % parsed.merge == 0);
    return parsed;
}

Network sigLipTower(const SigLipConfig& config, std::int64_t decoderWidth) {
    const std::int64_t width = config.layer.width;
    const std::int64_t across = config.patchesAcross();
    Unit embeddings{.name = "model.vision_model.embeddings", .reads = {"pixels"}};
    declareLinear(embeddings.weights, {embeddings.name + ".patch_embedding", {width, 3, config.patch, config.patch}});
    embeddings.weights.push_back(
        {embeddings.name + ".position_embedding.weight", {across * across, width}, kFullPrecision});
    embeddings.run = [module = embeddings.name](const Weights& all, const TensorMap& inputs,
                                                Pass& /*pass*/) -> TensorMap {
        const Weights weights = all.in(module);
        return {{"features", embedPatches(inputs.at("pixels"), weights.in("patch_embedding")) +
                                 weights["position_embedding.weight"]}};
    };

    Unit connector{.name = "model.connector.modality_projection.proj", .reads = {"features"}};
    const std::string norm = "model.vision_model.post_layernorm";
    declareLinear(connector.weights, {norm, {width}, kFullPrecision});
    connector.weights.push_back({connector.name + ".weight", {decoderWidth, width * config.merge * config.merge}});
    connector.run = [config, norm, module = connector.name](const Weights& weights, const TensorMap& inputs,
                                                            Pass& pass) -> TensorMap {
        const Tensor normed =
            layerNorm(inputs.at("features"), weights[norm + ".weight"], weights[norm + ".bias"], config.layer.epsilon);
        const Tensor merged = mergePatches(normed, config.patchesAcross(), config.merge);
        return {{"features", Linear(weights.in(module), pass)(merged.to(weights[module + ".weight"].scalar_type()))}};
    };

    Network tower{embeddings};
    for (std::int64_t index = 0; index < config.layer.layers; ++index)
        tower.push_back(clipLayer(config.layer, "model.vision_model.encoder.layers." + std::to_string(index), false));
    tower.push_back(connector);
    return tower;
}

/// transformers first fits a picture within a longest side, and then stretches it to the square. It resizes stills with
/// Pillow, and clips with torchvision.
Tensor squared(const Footage& footage, std::int64_t side) {
    const auto resize = footage.moves() ? resizedPictures : lanczosResized;
    const std::int64_t longest = 4 * side;
    const double aspect = static_cast<double>(footage.frames.width) / footage.frames.height;
    const auto full = static_cast<double>(longest);
    const auto cut = static_cast<std::int64_t>(aspect >= 1 ? full / aspect : full * aspect);
    const std::int64_t shorter = std::max<std::int64_t>(cut + cut % 2, 1);
    const Tensor fitted =
        resize(picturesOf(footage.frames), aspect >= 1 ? shorter : longest, aspect >= 1 ? longest : shorter);
    return resize(fitted, side, side);
}

VisualPrompt smolPrompt(const SigLipConfig& config, const Footage& footage, const std::string& instruction) {
    const std::int64_t across = config.patchesAcross() / config.merge;
    const std::string picture = "<fake_token_around_image><global-img>" + repeatedToken("<image>", across * across) +
                                "<fake_token_around_image>";
    std::string shown = picture;
    if (footage.moves()) {
        const int count = footage.frames.count;
        const auto whole = static_cast<int>(footage.secondsAt(count));
        shown =
            fmt::format(" You are provided the following series of {} frames from a {}:{:02}:{:02} [H:MM:SS] video.\n",
                        unicode::encode(withEnglishNumbers(unicode::decode(std::to_string(count)))), whole / 3600,
                        whole / 60 % 60, whole % 60);
        for (int frame = 0; frame < count; ++frame) {
            const auto seconds = static_cast<int>(footage.secondsAt(frame));
            shown += fmt::format("\nFrame from {:02}:{:02}:{}", seconds / 60, seconds % 60, picture);
        }
        shown += "\n\n";
    }
    return {.text = "<|im_start|>User:" + shown + instruction + "<end_of_utterance>\nAssistant:",
            .placeholder = "<image>",
            .views_NCTHW = squared(footage, config.side).unsqueeze(2),
            .rows = across,
            .columns = across};
}

}  // namespace

VisionLanguageDesign smolVlm(const Json& config) {
    const SigLipConfig vision = parseSigLip(config);
    const LlamaConfig decoder = decoderWithin(config, kLlama, "model.text_model.");
    const auto side = static_cast<int>(vision.side);
    return {.title = kSmolTitle,
            .decoder = decoder,
            .tower = sigLipTower(vision, decoder.width),
            .endOfTurn = "<end_of_utterance>",
            .limits = {.fps = 1, .mostFrames = 8, .stillSide = 4 * side, .frameSide = 2 * side},
            .isSmall = true,
            .prompt = std::bind_front(smolPrompt, vision)};
}

}  // namespace danlu::drafting::captions
