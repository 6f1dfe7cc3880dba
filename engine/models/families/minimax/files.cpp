#include "models/families/minimax/files.h"

#include <regex>

#include "base/error.h"
#include "models/families/minimax/codec/codec.h"
#include "models/families/minimax/pipeline.h"
#include "models/families/minimax/qkv_order.h"
#include "models/families/minimax/text_encoder.h"

namespace danlu::minimax {
namespace {

std::optional<PartIdentity> identifyJointTransformer(const StoredShapes& shapes, const Json& stored) {
    if (!shapes.has("audio_patch_proj.weight") || !shapes.has("token_refiner.blocks.0.attn.q_norm.weight"))
        return std::nullopt;
    const Json config = configOfShapes(shapes, stored);
    const DitConfig parsed = DitConfig::parse(config);
    return PartIdentity{.variant = kVariant,
                        .config = config,
                        .network = dit(parsed),
                        // The second is ComfyUI's choice of a kernel.
                        .spare = {"rope.inv_freq", "*.comfy_attention.config"},
                        .miniature = parsed.isMiniature()};
}

/// The model that follows reference clips has the same tensors, so only a name can show it.
bool isNamedForReferences(const fs::path& file) {
    static const std::regex kName("ref2va|transformer_ref", std::regex::icase);
    const fs::path folder = file.parent_path();
    // The makers have Ref2VA/transformer, and diffusers transformer_ref.
    const fs::path named = folder.filename() == kTransformer ? folder.parent_path() : folder;
    const bool namesThis = std::regex_search(file.filename().string(), std::regex(kVariant, std::regex::icase));
    return !namesThis &&
           (std::regex_search(file.filename().string(), kName) || std::regex_match(named.filename().string(), kName));
}

std::vector<Variant> variantsOf(const ModelFiles& files) {
    const Part& transformer = files.parts.at(kTransformer);
    if (isNamedForReferences(transformer.path))
        throw InputError("minimax.reference_model", {{"path", transformer.path.string()}});
    const std::vector<Need> needs{{kVae, kCodecVariant},
                                  {kAudioVae, kCodecVariant},
                                  {kTextEncoder},
                                  {.key = kTokenizer, .advice = "minimax.tokenizer_missing"}};
    // What is wrong with a file has been said already.
    if (!transformer.complete || transformer.difference.count() > 0 || orderOf(transformer)) return {{kVariant, needs}};
    return {{.name = kStackedVariant, .needs = needs, .advice = "minimax.which_order"}, {kInterleavedVariant, needs}};
}

std::unique_ptr<Model> openInOrder(ModelFiles files) {
    Part& transformer = files.parts.at(kTransformer);
    if (files.variant == kVariant ? orderOf(transformer) == QkvOrder::Interleaved
                                  : files.variant == kInterleavedVariant)
        transformer = asInterleaved(transformer);
    return open(files);
}

Release releasedModel() {
    const std::string name = "MiniMaxAI/MiniMax-H3";
    const std::string onModelScope = "MiniMax/MiniMax-H3";
    // Both are pruned, which leaves out 13 of the 33 billion weights.
    const auto edition = [&](const std::string& type, const std::string& suffix, std::int64_t bytes) {
        const std::string transformer = "diffusion_models/minimax_h3_fl2va_pruned_" + suffix + ".safetensors";
        return Edition{
            .name = type,
            .files = {kComfyRepository,
                      {transformer, "text_encoders/qwen3vl_32b_minimax_h3_" + suffix + ".safetensors",
                       "vae/minimax_h3_video_vae_fp16.safetensors", "vae/minimax_h3_audio_vae_fp32.safetensors"},
                      bytes},
            .backbones = {{kTransformer, transformer}},
            .further = {{name, {"tokenizer/*", "LICENSE*"}, 12'000'000, onModelScope}}};
    };
    // The repository holds two models in two layouts each, and this takes diffusers' copy of one.
    return {
        .name = name,
        .variant = kVariant,
        .title = "MiniMax-H3",
        .files = {{name,
                   {"model_index.json", "modular_model_index.json", "scheduler/*", "audio_scheduler/*", "transformer/*",
                    "vae/*", "audio_vae/*", "text_encoder/*", "tokenizer/*", "processor/*", "LICENSE*"},
                   144'000'000'000,
                   onModelScope}},
        .licence = "MiniMax H3 Community License",
        .licenceAddress = "https://huggingface.co/" + name + "/blob/main/LICENSE",
        .licenceNote = "minimax.licence",
        .editions = {edition("bf16", "bf16", 97'500'000'000), edition("int8", "int8_convrot", 53'900'000'000)}};
}

}  // namespace

Family family() {
    std::vector<PartKind> parts = codecKinds();
    parts.insert(
        parts.begin(),
        {kTransformer, PartRole::Backbone, {Renaming("original"), diffusersNames()}, identifyJointTransformer});
    parts.push_back(textEncoderKind());
    const auto outline = [](const Release& release, const ModelSource& /*source*/) -> std::unique_ptr<Model> {
        return open({.family = "minimax", .variant = release.variant});
    };
    return {.name = "minimax",
            .parts = parts,
            .releases = {releasedModel()},
            .variants = variantsOf,
            .open = openInOrder,
            .outline = outline,
            .specimens = specimens};
}

}  // namespace danlu::minimax
