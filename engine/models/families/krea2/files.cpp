#include "models/families/krea2/files.h"

#include "models/diffusion/qwen_text_encoder.h"
#include "models/families/krea2/dit.h"
#include "models/families/krea2/pipeline.h"
#include "models/shared/vae/vae_names.h"
#include "models/shared/vae/wan_vae.h"

namespace danlu::krea2 {
namespace {

std::optional<PartIdentity> identifyTransformer(const StoredShapes& shapes, const Json& stored) {
    if (!shapes.has("txtfusion.projector.weight") || !shapes.has("blocks.0.mod.lin")) return std::nullopt;
    Json config = stored.contains("num_text_layers") ? stored : Json::object();
    config[kFlatModulation] = shapes.shape("blocks.0.mod.lin").size() == 1;
    const DitConfig parsed = DitConfig::parse(config);
    return PartIdentity{.variant = "Krea 2",
                        .config = config,
                        .network = dit(parsed),
                        // Much-copied fp8 files carry these, which the makers' code does not read.
                        .spare = {"last.up.weight", "last.down.weight"},
                        .miniature = parsed.isMiniature(),
                        .needsConfig = shapes.side("blocks.0.prenorm.scale", 0) != parsed.main.width};
}

/// Qwen-Image's VAE has the tensors of Wan 2.1's, with other values.
std::optional<PartIdentity> identifyVae(const StoredShapes& shapes, const Json& stored) {
    if (!shapes.has("decoder.mid_block.attentions.0.norm.gamma") || !shapes.has("encoder.conv_in.weight") ||
        shapes.side("encoder.conv_in.weight", 1) != 3 || stored.value("_class_name", Json()) == "AutoencoderKLWan") {
        return std::nullopt;
    }
    Json config = stored;
    config.erase("_class_name");
    const wan::VaeConfig parsed = wan::VaeConfig::parse(config);
    return PartIdentity{.variant = "Qwen-Image-VAE",
                        .config = config,
                        .network = bothHalves(wan::vaeEncoder(parsed), wan::vaeDecoder(parsed))};
}

std::vector<Variant> variants(const ModelFiles& files) {
    const std::vector<Need> needs{
        {.key = kVae, .files = {"qwen_image_vae.safetensors"}, .isDoubtful = unlessNamedLike({"qwen"})},
        {.key = kTextEncoder,
         .files = {"qwen3vl_4b_bf16.safetensors"},
         .isDoubtful = unlessNamedLike({"qwen3vl", "qwen3_vl", "qwen3-vl", "qwen_3_vl"})},
        {kTokenizer}};
    // A diffusers folder says which its own transformer is.
    const Json isDistilled =
        files.replaced.contains(kTransformer) ? Json() : files.json("model_index.json").value("is_distilled", Json());
    return {{kRaw, needs, isDistilled == false}, {kTurbo, needs, isDistilled == true}};
}

Release release(const std::string& variant) {
    const std::string name = "krea/Krea-2-" + variant;
    // The repository holds the transformer twice, and this takes diffusers' copy.
    Release result{.name = name,
                   .variant = variant,
                   .title = "Krea 2 " + variant,
                   .files = {{name,
                              {"model_index.json", "scheduler/*", "transformer/*", "vae/*", "text_encoder/*",
                               "tokenizer/*", "LICENSE*"},
                              35'000'000'000,
                              name}},
                   .licence = "Krea 2 Community License",
                   .licenceAddress = "https://huggingface.co/" + name,
                   .licenceNote = "krea2.licence"};
    if (variant == kTurbo) result.files.push_back(turboHelper());
    result.preference = variant == kTurbo ? 0 : 1;
    return result;
}

}  // namespace

Family family() {
    const auto outline = [](const Release& released, const ModelSource& /*source*/) -> std::unique_ptr<Model> {
        return open({.family = "krea2", .variant = released.variant});
    };
    return {.name = "krea2",
            .parts = {{kTransformer, PartRole::Backbone, {Renaming("original"), diffusersNames()}, identifyTransformer},
                      {kVae, PartRole::Vae, {Renaming("diffusers"), originalWanVaeNames(false)}, identifyVae},
                      qwenEncoderKind(kQwen3Vl)},
            .releases = {release(kRaw), release(kTurbo)},
            .variants = variants,
            .open = open,
            .outline = outline,
            .specimens = specimens};
}

}  // namespace danlu::krea2
