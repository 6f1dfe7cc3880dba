#include "models/families/zimage/files.h"

#include "base/error.h"
#include "models/diffusion/qwen_text_encoder.h"
#include "models/families/zimage/dit.h"
#include "models/families/zimage/pipeline.h"
#include "models/shared/vae/sd_vae.h"
#include "models/shared/vae/vae_names.h"

namespace danlu::zimage {
namespace {

Renaming comfyTransformerNames() {
    return Renaming("comfyui")
        .replace("^all_x_embedder.2-1", "x_embedder")
        .replace("^all_final_layer.2-1", "final_layer")
        .replace("to_out.0", "out")
        .replace("norm_q", "q_norm")
        .replace("norm_k", "k_norm")
        .split({"to_q", "to_k", "to_v"}, "qkv");
}

std::optional<PartIdentity> identifyTransformer(const StoredShapes& shapes, const Json& stored) {
    // Lumina 2 has the same blocks, but no fill.
    if (!shapes.has("cap_pad_token") || !shapes.has("layers.0.attention.to_q.weight")) return std::nullopt;
    if (shapes.has("siglip_pad_token")) throw InputError("zimage.relative", {{"model", "Z-Image Omni"}});
    const Json config = stored.contains("cap_feat_dim") ? stored : Json::object();
    const DitConfig parsed = DitConfig::parse(config);
    return PartIdentity{.variant = kBase,
                        .config = config,
                        .network = dit(parsed),
                        .spare = {"norm_final.weight"},
                        .miniature = parsed.isMiniature(),
                        .needsConfig = shapes.side("cap_pad_token", -1) != parsed.width};
}

std::optional<PartIdentity> identifyVae(const StoredShapes& shapes, const Json& stored) {
    const std::string first = "decoder.conv_in.weight";
    if (!shapes.has(first) || shapes.shape(first).size() != 4 || shapes.has("post_quant_conv.weight") ||
        !shapes.has("decoder.mid_block.attentions.0.to_q.weight")) {
        return std::nullopt;
    }
    const Json config = stored.contains("scaling_factor") ? stored : releasedVae();
    // Stable Diffusion 3's has the same tensors, and differs in this.
    if (config.at("scaling_factor") != releasedVae().at("scaling_factor")) return std::nullopt;
    const sd::VaeConfig parsed = sd::VaeConfig::parse(config);
    return PartIdentity{.variant = "FLUX.1-VAE",
                        .config = config,
                        .network = bothHalves(sd::vaeEncoder(parsed), sd::vaeDecoder(parsed))};
}

std::vector<Variant> variants(const ModelFiles& /*files*/) {
    const std::vector<Need> needs{
        {.key = kVae, .files = {"ae.safetensors"}, .isDoubtful = unlessNamedLike({"ae.", "flux", "z_image", "zimage"})},
        {.key = kTextEncoder,
         .files = {"qwen_3_4b.safetensors"},
         .isDoubtful = unlessNamedLike({"qwen_3_4b", "qwen3_4b", "qwen3-4b"})},
        {kTokenizer}};
    return {{kBase, needs}, {kTurbo, needs}};
}

Release release(const std::string& variant, std::int64_t bytes) {
    const std::string name = "Tongyi-MAI/" + variant;
    Release result{
        .name = name,
        .variant = variant,
        .title = variant,
        .files = {{name,
                   {"model_index.json", "scheduler/*", "transformer/*", "vae/*", "text_encoder/*", "tokenizer/*"},
                   bytes,
                   name}},
        .licence = "Apache-2.0",
        .licenceAddress = "https://huggingface.co/" + name};
    result.preference = variant == kTurbo ? 0 : 2;
    if (variant == kTurbo) result.files.push_back(turboHelper());
    return result;
}

}  // namespace

Family family() {
    const auto outline = [](const Release& released, const ModelSource& /*source*/) -> std::unique_ptr<Model> {
        return open({.family = "zimage", .variant = released.variant});
    };
    return {.name = "zimage",
            .parts = {{kTransformer,
                       PartRole::Backbone,
                       {Renaming("diffusers"), comfyTransformerNames()},
                       identifyTransformer},
                      {kVae, PartRole::Vae, {Renaming("diffusers"), stableDiffusionVaeNames("comfyui")}, identifyVae},
                      qwenEncoderKind(kQwen3)},
            // Turbo's transformer was released in fp32.
            .releases = {release(kBase, 20'540'000'000), release(kTurbo, 32'850'000'000)},
            .variants = variants,
            .open = open,
            .outline = outline,
            .specimens = specimens};
}

}  // namespace danlu::zimage
