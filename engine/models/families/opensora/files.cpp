#include "models/families/opensora/files.h"

#include "base/error.h"
#include "models/discovery/config_reader.h"
#include "models/families/opensora/defaults.h"
#include "models/families/opensora/pipeline.h"
#include "models/families/opensora/specimens.h"
#include "models/shared/umt5.h"
#include "models/shared/vae/sd_vae.h"
#include "models/shared/vae/vae_names.h"

namespace danlu::opensora {
namespace {

constexpr const char* kVariant = "1.1";
constexpr const char* kSdVae = "SD-VAE";
constexpr const char* kT5 = "T5-v1.1";

/// A config.json wins over what the shapes suggest.
Json completed(Json fromShapes, const Json& stored) {
    fromShapes.update(stored);
    return fromShapes;
}

std::optional<PartIdentity> identifyTransformer(const StoredShapes& shapes, const Json& stored) {
    if (!shapes.has("x_embedder.proj.weight")) return std::nullopt;
    const bool isFirstRelease = shapes.has("pos_embed_temporal") && !shapes.has("t_block_temp.1.weight");
    if (isFirstRelease || shapes.has("spatial_blocks.0.scale_shift_table")) {
        throw InputError("opensora_version_unsupported", {{"version", isFirstRelease ? "1.0" : "1.2"}});
    }
    if (!shapes.has("blocks.0.scale_shift_table_temporal")) return std::nullopt;
    const std::int64_t width = shapes.side("blocks.0.scale_shift_table_temporal", 1);
    Json found{{"qk_norm", shapes.has("blocks.0.attn.q_norm.weight")}};
    if (width != DitConfig::parse(Json::object()).width) {
        const auto hidden = static_cast<double>(shapes.side("blocks.0.mlp.fc1.weight", 0));
        found.update({{"hidden_size", width},
                      {"depth", shapes.count("blocks.*.scale_shift_table_temporal")},
                      {"num_heads", width / std::max<std::int64_t>(1, 2 * shapes.side("rope.freqs", 0))},
                      {"mlp_ratio", hidden / static_cast<double>(width)},
                      {"in_channels", shapes.side("x_embedder.proj.weight", 1)}});
    }
    if (const std::string null = "y_embedder.y_embedding"; shapes.has(null)) {
        found.update({{"model_max_length", shapes.side(null, 0)}, {"caption_channels", shapes.side(null, 1)}});
    }
    const Json config = completed(found, stored);
    const DitConfig parsed = DitConfig::parse(config);
    return PartIdentity{
        .variant = kVariant, .config = config, .network = dit(parsed), .miniature = isMiniature(parsed)};
}

std::optional<PartIdentity> identifyVae(const StoredShapes& shapes, const Json& config) {
    const std::string first = "encoder.conv_in.weight";
    if (!shapes.has(first) || shapes.shape(first).size() != 4 || !shapes.has("post_quant_conv.weight"))
        return std::nullopt;
    // SDXL's VAE has the same tensors, and differs in this.
    ConfigReader(config, "VAE").expect("scaling_factor", sd::kStableDiffusionScale);
    const sd::VaeConfig parsed = sd::VaeConfig::parse(config);
    const Network both = bothHalves(sd::vaeEncoder(parsed), sd::vaeDecoder(parsed));
    return PartIdentity{.variant = kSdVae, .config = config, .network = both, .spare = {"model_ema.*", "loss.*"}};
}

std::optional<PartIdentity> identifyT5(const StoredShapes& shapes, const Json& stored) {
    // umT5 has this table in every layer, and the first T5 has no gate.
    const std::string bias = ".layer.0.SelfAttention.relative_attention_bias.weight";
    const std::string gate = "encoder.block.0.layer.1.DenseReluDense.wi_0.weight";
    if (!shapes.has("encoder.block.0" + bias) || shapes.has("encoder.block.1" + bias) || !shapes.has(gate)) {
        return std::nullopt;
    }
    Json found = releasedTextEncoder();
    if (const std::int64_t width = shapes.side(gate, 1); width != found.at("d_model")) {
        const std::int64_t heads = std::max<std::int64_t>(1, shapes.side("encoder.block.0" + bias, 1));
        found.update({{"vocab_size", shapes.side("shared.weight", 0)},
                      {"d_model", width},
                      {"d_ff", shapes.side(gate, 0)},
                      {"num_heads", heads},
                      {"d_kv", shapes.side("encoder.block.0.layer.0.SelfAttention.q.weight", 0) / heads},
                      {"num_layers", shapes.count("encoder.block.*.layer.0.layer_norm.weight")}});
    }
    const Json config = completed(found, stored);
    return PartIdentity{.variant = kT5,
                        .config = config,
                        .network = umt5Network(Umt5Config::parse(config)),
                        .spare = {"encoder.embed_tokens.weight", "decoder.*", "lm_head.weight"}};
}

/// As diffusers wrote them before 0.17, and sd-vae-ft-ema still has them.
Renaming olderDiffusersVaeNames() {
    return Renaming("diffusers")
        .replace("to_q", "query")
        .replace("to_k", "key")
        .replace("to_v", "value")
        .replace("to_out.0", "proj_attn");
}

Release release(const std::string& stage) {
    const std::string name = "hpcai-tech/OpenSora-STDiT-v2-stage" + stage;
    return {.name = name,
            .variant = kVariant,
            .title = "Open-Sora 1.1 (stage " + stage + ")",
            .files = {{name,
                       {"config.json", "*.safetensors"},
                       3'080'000'000,
                       "luchentech/" + name.substr(name.find('/') + 1)},
                      {"stabilityai/sd-vae-ft-ema",
                       {"config.json", "*.safetensors"},
                       335'000'000,
                       "AI-ModelScope/sd-vae-ft-ema"},
                      {"DeepFloyd/t5-v1_1-xxl",
                       {"*.json", "spiece.model", "pytorch_model*.bin"},
                       19'050'000'000,
                       "AI-ModelScope/t5-v1_1-xxl"}},
            .licence = "Apache-2.0",
            .licenceAddress = "https://github.com/hpcaitech/Open-Sora/blob/v1.1.0/LICENSE"};
}

}  // namespace

Renaming originalVaeNames() {
    return stableDiffusionVaeNames("original");
}

Family family() {
    const auto variants = [](const ModelFiles&) -> std::vector<Variant> {
        return {{kVariant, {{kVae, kSdVae}, {kTextEncoder, kT5}, {kTokenizer}}}};
    };
    return {.name = "opensora",
            .parts = {{kTransformer, PartRole::Backbone, {Renaming("original")}, identifyTransformer},
                      {kVae,
                       PartRole::Vae,
                       {Renaming("diffusers"), olderDiffusersVaeNames(), originalVaeNames()},
                       identifyVae},
                      {.key = kTextEncoder,
                       .role = PartRole::TextEncoder,
                       .layouts = {Renaming("transformers")},
                       .identify = identifyT5,
                       .tokenizer = kTokenizer,
                       .tokenizerFolders = {"comfy/text_encoders/t5_tokenizer"}}},
            .releases = {release("3"), release("2")},
            .variants = variants,
            .open = open,
            .outline = [](const Release&, const ModelSource&) { return outline(); },
            .specimens = specimens};
}

}  // namespace danlu::opensora
