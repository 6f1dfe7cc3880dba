#include "models/families/wan/parts.h"

#include "base/error.h"
#include "models/families/wan/layouts.h"
#include "models/families/wan/releases.h"
#include "models/families/wan/variant.h"
#include "models/shared/vae/vae_names.h"

namespace danlu::wan {
namespace {

/// Keeps the keys that `config` has already.
void fill(Json& config, const Json& fallbacks) {
    for (const auto& item : fallbacks.items()) config.emplace(item.key(), item.value());
}

/// The makers' config.json under the keys of diffusers'.
Json diffusersConfig(const Json& config) {
    if (!config.contains("dim")) return config;
    Json renamed = config;
    for (const auto& [theirs, ours] : {std::pair("num_heads", "num_attention_heads"),
                                       std::pair("in_dim", "in_channels"), std::pair("out_dim", "out_channels")}) {
        if (config.contains(theirs)) renamed[ours] = config.at(theirs);
    }
    renamed.erase("qk_norm");
    return renamed;
}

/// Models that are built on Wan's transformer, and need inputs that a clip and a caption do not give.
void refuseRelatives(const StoredShapes& shapes) {
    for (const auto& [tensor, model] :
         {std::pair("vace_patch_embedding.weight", "Wan VACE"),
          std::pair("condition_embedder.image_embedder.pos_embed", "Wan FLF2V"),
          std::pair("trainable_cond_mask.weight", "Wan S2V"), std::pair("pose_patch_embedding.weight", "Wan Animate"),
          std::pair("control_adapter.conv.weight", "Wan Fun Camera"),
          std::pair("ref_conv.weight", "Wan Fun Control")}) {
        if (shapes.has(tensor)) throw InputError("wan.relative", {{"model", model}});
    }
}

std::optional<PartIdentity> identifyTransformer(const StoredShapes& shapes, const Json& stored) {
    if (!shapes.has("blocks.0.attn2.norm_q.weight") || !shapes.has("blocks.0.ffn.net.2.weight")) return std::nullopt;
    refuseRelatives(shapes);
    const std::int64_t width = shapes.side("blocks.0.attn2.norm_q.weight", 0);
    const Json released = releasedTransformer(width);
    Json config = diffusersConfig(stored);
    fill(config, released);
    if (released.empty()) {
        // No shape shows the number of heads.
        config.emplace("num_attention_heads", 1);
        if (const Json heads = config.at("num_attention_heads"); heads.is_number_integer() && heads > 0) {
            config.emplace("attention_head_dim", width / heads.get<std::int64_t>());
        }
        fill(config, {{"num_layers", shapes.count("blocks.*.attn2.norm_q.weight")},
                      {"ffn_dim", shapes.side("blocks.0.ffn.net.2.weight", 1)},
                      {"text_dim", shapes.side("condition_embedder.text_embedder.linear_1.weight", 1)},
                      {"freq_dim", shapes.side("condition_embedder.time_embedder.linear_1.weight", 1)},
                      {"out_channels", shapes.side("proj_out.bias", 0) / 4}});
    }
    // A file that lacks either of these is reported as incomplete later.
    const auto fillFromInput = [&](const char* key, const std::string& weight) {
        if (shapes.has(weight)) config.emplace(key, shapes.side(weight, 1));
    };
    fillFromInput("in_channels", "patch_embedding.weight");
    fillFromInput("image_dim", "condition_embedder.image_embedder.ff.net.2.weight");

    const DitConfig parsed = DitConfig::parse(config);
    const bool isExpert = parsed.readsStartLatents() && parsed.imageWidth == 0;
    const bool isTi2v = sizeName(parsed) == "5B" || stored.value("model_type", Json()) == "ti2v";
    return PartIdentity{.variant = Kind{isExpert ? Experts::Both : Experts::None, isTi2v}.name(parsed),
                        .config = config,
                        .network = dit(parsed),
                        // Left by diffusers' first conversion, and ignored there too.
                        .spare = {"blocks.*.attn2.norm_added_q.weight"},
                        .miniature = sizeName(parsed) == "miniature",
                        .needsConfig = released.empty() && stored.empty()};
}

std::optional<PartIdentity> identifyVae(const StoredShapes& shapes, const Json& stored) {
    if (!shapes.has("decoder.mid_block.attentions.0.norm.gamma")) return std::nullopt;
    const bool folds = shapes.has("encoder.conv_in.weight") && shapes.side("encoder.conv_in.weight", 1) == 12;
    const Json config = !stored.empty() ? stored : (folds ? releasedVae22() : releasedVae21());
    const VaeConfig parsed = VaeConfig::parse(config);
    const Network both = bothHalves(vaeEncoder(parsed), vaeDecoder(parsed));
    return PartIdentity{.variant = parsed.hasShortcuts ? kVae22 : kVae21, .config = config, .network = both};
}

std::optional<PartIdentity> identifyTextEncoder(const StoredShapes& shapes, const Json& stored) {
    // T5 has this table in its first layer only.
    if (!shapes.has("encoder.block.1.layer.0.SelfAttention.relative_attention_bias.weight")) return std::nullopt;
    const Json config = stored.empty() ? releasedTextEncoder() : stored;
    return PartIdentity{.variant = kUmt5,
                        .config = config,
                        .network = umt5Network(Umt5Config::parse(config)),
                        .spare = {"encoder.embed_tokens.weight", "decoder.*", "lm_head.weight"}};
}

std::optional<PartIdentity> identifyImageEncoder(const StoredShapes& shapes, const Json& stored) {
    const std::string norm = "vision_model.pre_layrnorm.weight";
    if (!shapes.has(norm)) return std::nullopt;
    // Only a config of the image encoder alone vouches for another size: a whole CLIP is some model's text encoder.
    const bool hasConfig = stored.value("model_type", Json()) == "clip_vision_model";
    const Json config = hasConfig ? stored : releasedImageEncoder();
    const ClipVisionConfig parsed = ClipVisionConfig::parse(config);
    const bool isHuge = shapes.side(norm, 0) == releasedImageEncoder().at("hidden_size");
    const bool isMiniature = hasConfig && parsed.width < 256;
    if (!isHuge && !isMiniature) return std::nullopt;

    const auto within = [&](const std::string& module) { return shapes.locate(module).front().name + ".*"; };
    return PartIdentity{
        .variant = kClipVision,
        .config = config,
        .network = imageEncoder(parsed),
        .spare = {within(c10::str("vision_model.encoder.layers.", parsed.layers - 1)),
                  within("vision_model.post_layernorm"), "*.position_ids", "visual_projection.weight", "visual.head",
                  "textual.*", "log_scale", "text_model.*", "text_projection.weight", "logit_scale"}};
}

}  // namespace

std::vector<PartKind> partKinds() {
    return {{.key = kTransformer,
             .role = PartRole::Backbone,
             .layouts = {Renaming("diffusers"), originalTransformer()},
             .identify = identifyTransformer,
             .releasedAt = {"*_noise_model/*"}},
            {kVae,
             PartRole::Vae,
             {Renaming("diffusers"), originalWanVaeNames(false), originalWanVaeNames(true)},
             identifyVae},
            {.key = kTextEncoder,
             .role = PartRole::TextEncoder,
             .layouts = {Renaming("transformers"), originalTextEncoder()},
             .identify = identifyTextEncoder,
             .tokenizer = kTokenizer,
             .tokenizerFolders = {"google/umt5-xxl", "custom_nodes/ComfyUI-WanVideoWrapper/configs/T5_tokenizer"}},
            {kImageEncoder,
             PartRole::ImageEncoder,
             {Renaming("transformers"), originalImageEncoder()},
             identifyImageEncoder}};
}

}  // namespace danlu::wan
