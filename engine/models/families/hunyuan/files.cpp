#include "models/families/hunyuan/files.h"

#include <regex>

#include "base/error.h"
#include "models/families/hunyuan/defaults.h"
#include "models/families/hunyuan/names.h"
#include "models/families/hunyuan/pipeline.h"
#include "models/families/hunyuan/specimens.h"
#include "models/families/hunyuan/text_encoders.h"
#include "models/families/hunyuan/vae.h"
#include "models/shared/vae/vae_names.h"

namespace danlu::hunyuan {
namespace {

constexpr const char* kLlava = "LLaVA-Llama-3-8B";
constexpr const char* kClipL = "CLIP-L";
constexpr const char* kMiniature = "miniature";
constexpr double kFastShift = 17;
constexpr std::int64_t kPlainLlamaTokens = 128256;

/// Tencent's own files come without a config.json of diffusers' kind.
Json transformerConfig(const StoredShapes& shapes) {
    const std::int64_t width = shapes.side("txt_in.input_embedder.weight", 0);
    const std::int64_t headWidth = shapes.side("double_blocks.0.img_attn_q_norm.weight", 0);
    const std::int64_t patch = shapes.side("img_in.proj.weight", -1);
    Json config{{"in_channels", shapes.side("img_in.proj.weight", 1)}};
    if (width == DitConfig().width()) return config;
    const std::int64_t hiddenWidth = shapes.side("double_blocks.0.img_mlp.fc1.weight", 0);
    config.update({{"num_attention_heads", width / headWidth},
                   {"attention_head_dim", headWidth},
                   {"mlp_ratio", static_cast<double>(hiddenWidth) / static_cast<double>(width)},
                   {"num_layers", shapes.count("double_blocks.*.img_attn_proj.weight")},
                   {"num_single_layers", shapes.count("single_blocks.*.linear2.weight")},
                   {"num_refiner_layers", shapes.count("txt_in.individual_token_refiner.blocks.*.norm1.weight")},
                   {"out_channels", shapes.side("final_layer.linear.weight", 0) / patch / patch},
                   {"text_embed_dim", shapes.side("txt_in.input_embedder.weight", 1)},
                   {"pooled_projection_dim", shapes.side("vector_in.in_layer.weight", 1)},
                   {"patch_size", patch}});
    return config;
}

std::optional<PartIdentity> identifyTransformer(const StoredShapes& shapes, const Json& stored) {
    // FLUX has the same blocks, but no refiner.
    if (!shapes.has("double_blocks.0.img_attn_qkv.weight") || !shapes.has("txt_in.input_embedder.weight"))
        return std::nullopt;
    const Json config = stored.contains("num_attention_heads") ? stored : transformerConfig(shapes);
    const DitConfig parsed = DitConfig::parse(config);
    return PartIdentity{
        .variant = kHunyuanVideo, .config = config, .network = dit(parsed), .miniature = isMiniature(parsed)};
}

std::optional<PartIdentity> identifyVae(const StoredShapes& shapes, const Json& config) {
    if (!shapes.has("decoder.conv_in.conv.weight") || !shapes.has("decoder.mid_block.attentions.0.to_q.weight") ||
        !shapes.has("post_quant_conv.weight")) {
        return std::nullopt;
    }
    const VaeConfig parsed = VaeConfig::parse(config);
    return PartIdentity{.variant = "HunyuanVideo-VAE",
                        .config = config,
                        .network = {vaeEncoder(parsed).front(), vaeDecoder(parsed).front()}};
}

/// Of a model that also sees pictures, only the half for text matters.
Json textHalf(const Json& config) {
    return config.value("text_config", Json()).is_object() ? config.at("text_config") : config;
}

std::optional<PartIdentity> identifyLlama(const StoredShapes& shapes, const Json& stored) {
    if (!shapes.has("model.embed_tokens.weight") || !shapes.has("model.layers.0.mlp.gate_proj.weight"))
        return std::nullopt;
    // LLaVA's added tokens tell it from other Llamas of its size, which would condition the transformer wrongly.
    const LlamaConfig released = LlamaConfig::parse(releasedLlama());
    const bool isLlava = shapes.shape("model.embed_tokens.weight") == Shape{released.vocabulary, released.width};
    if (shapes.shape("model.embed_tokens.weight") == Shape{kPlainLlamaTokens, released.width})
        throw InputError("hunyuan.plain_llama");
    if (!isLlava &&
        (stored.empty() || namesCausalModel(stored) || shapes.side("model.embed_tokens.weight", 1) > kWidestMiniature))
        return std::nullopt;
    const Json config = isLlava ? releasedLlama() : textHalf(stored);
    const LlamaConfig parsed = LlamaConfig::parse(config);
    ConfigReader(config, "Llama").check("num_hidden_layers", parsed.layers > kSkippedLayers);
    return PartIdentity{.variant = isLlava ? kLlava : kMiniature,
                        .config = config,
                        .network = llamaDecoder(parsed),
                        .spare = {"lm_head.*", "*.rotary_emb.inv_freq", "vision_tower.*", "multi_modal_projector.*"}};
}

std::optional<PartIdentity> identifyClip(const StoredShapes& shapes, const Json& stored) {
    const std::string positions = "text_model.embeddings.position_embedding.weight";
    if (!shapes.has(positions)) return std::nullopt;
    const bool isLarge = shapes.side(positions, 1) == releasedClip().at("hidden_size");
    if (!isLarge && (stored.empty() || shapes.side(positions, 1) > kWidestMiniature)) return std::nullopt;
    Json config = isLarge ? releasedClip() : textHalf(stored);
    // Long-CLIP, which some put in its place, has more.
    config["max_position_embeddings"] = shapes.side(positions, 0);
    return PartIdentity{
        .variant = isLarge ? kClipL : kMiniature,
        .config = config,
        .network = clipTextNetwork(ClipTextConfig::parse(config)),
        .spare = {"*.position_ids", "text_projection*", "logit_scale", "vision_model.*", "visual_projection*"}};
}

/// No tensor tells the two apart, and only previews differ.
std::vector<Variant> variants(const ModelFiles& files) {
    const bool isReleased = DitConfig::parse(files.config(kTransformer)).textWidth == DitConfig().textWidth;
    const std::vector<Need> needs{{kVae},
                                  {kTextEncoder, isReleased ? kLlava : ""},
                                  {kTextEncoder2, isReleased ? kClipL : ""},
                                  {kTokenizer},
                                  {kTokenizer2}};
    // FastVideo's own sampler sets the shift, so its folders need not state it.
    static const std::regex kFastName("fast[-_]?(hunyuan|video)", std::regex::icase);
    const bool isFast =
        std::regex_search(c10::str(files.root.filename(), files.path(kTransformer).filename()), kFastName) ||
        files.json("scheduler/scheduler_config.json").value("shift", Json()) == kFastShift;
    return {{kHunyuanVideo, needs, !isFast}, {kFastHunyuan, needs, isFast}};
}

std::vector<Release> releases() {
    const std::string community = "hunyuanvideo-community/HunyuanVideo";
    const auto release = [](const char* variant, const char* title, const std::vector<HubFiles>& files) {
        return Release{.name = files.front().repository,
                       .variant = variant,
                       .title = title,
                       .files = files,
                       .licence = "Tencent Hunyuan Community License",
                       .licenceAddress = "https://huggingface.co/tencent/HunyuanVideo/blob/main/LICENSE",
                       .licenceNote = "hunyuan.licence"};
    };
    const auto pipeline = [](const std::string& repository) {
        return HubFiles{repository,
                        {"model_index.json", "scheduler/*", "transformer/*", "vae/*", "text_encoder*", "tokenizer*"},
                        41'900'000'000};
    };
    const HubFiles original{"tencent/HunyuanVideo",
                            {"*/transformers/mp_rank_00_model_states.pt", "*/vae/*", "LICENSE*"},
                            26'630'000'000,
                            "AI-ModelScope/HunyuanVideo"};
    // Tencent's repository has no text encoders.
    const HubFiles encoders{community, {"text_encoder*", "tokenizer*"}, 15'280'000'000};
    return {release(kHunyuanVideo, "HunyuanVideo", {original, encoders}),
            release(kHunyuanVideo, "HunyuanVideo (diffusers)", {pipeline(community)}),
            release(kFastHunyuan, "FastHunyuan", {pipeline("FastVideo/FastHunyuan-diffusers")})};
}

}  // namespace

Json releasedLlama() {
    return {{"vocab_size", 128320},
            {"num_key_value_heads", 8},
            {"intermediate_size", 14336},
            {"rms_norm_eps", 1e-5},
            {"rope_theta", 500000}};
}

Json releasedClip() {
    return {{"hidden_size", 768}, {"num_attention_heads", 12}, {"intermediate_size", 3072}};
}

Family family() {
    return {.name = "hunyuan",
            .parts = {{.key = kTransformer,
                       .role = PartRole::Backbone,
                       .layouts = {Renaming("original"), diffusersTransformerNames(), comfyTransformerNames()},
                       .identify = identifyTransformer,
                       .releasedAt = {"*/transformers/*"}},
                      {kVae, PartRole::Vae, {Renaming("diffusers"), stableDiffusionVaeNames("comfyui")}, identifyVae},
                      {.key = kTextEncoder,
                       .role = PartRole::TextEncoder,
                       // A LlamaModel is saved without the first part of a LlamaForCausalLM's names.
                       .layouts = {Renaming("transformers"), Renaming("transformers").replace("^model", "")},
                       .identify = identifyLlama,
                       .tokenizer = kTokenizer,
                       .tokenizerFolders = {"comfy/text_encoders/llama_tokenizer"}},
                      {.key = kTextEncoder2,
                       .role = PartRole::TextEncoder,
                       .layouts = {Renaming("transformers")},
                       .identify = identifyClip,
                       .tokenizer = kTokenizer2,
                       .tokenizerFolders = {"comfy/sd1_tokenizer"}}},
            .releases = releases(),
            .variants = variants,
            .open = open,
            .outline = outline,
            .specimens = specimens};
}

}  // namespace danlu::hunyuan
