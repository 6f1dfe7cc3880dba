#include "models/families/zimage/pipeline.h"

#include <regex>

#include "models/diffusion/latent_diffusion.h"
#include "models/diffusion/qwen_text_encoder.h"
#include "models/diffusion/stills.h"
#include "models/families/zimage/dit.h"
#include "models/shared/vae/sd_vae.h"
#include "models/specimens/random_weights.h"
#include "models/specimens/video_specimen.h"

namespace danlu::zimage {
namespace {

Json jobDefaults(bool isMiniature, bool isTurbo, const Json& scheduler, bool fullFinetune) {
    Json settings = stillDefaults(isMiniature, fullFinetune);
    const Json shift = scheduler.value("shift", Json());
    // All that can be adapted but the modulation, which sees one vector for each sample.
    settings.update({{"train.lora_targets", {"attention", "feed_forward"}},
                     {"preview.steps", isTurbo ? 8 : 30},
                     {"preview.guidance", isTurbo ? 1 : 4},
                     {"preview.shift", shift.is_number() ? shift : Json(3)}});
    return settings;
}

/// LoRAs that were made for ComfyUI's files have one layer for queries, keys and values, and call the next "out".
TensorMap withSplitAttention(const TensorMap& stored) {
    // musubi-tuner joins the parts of a name with underscores.
    static const std::regex kFused(R"((attention[._])qkv\.)");
    static const std::regex kOutput(R"(attention([._])out\.)");
    static const std::regex kByOutput(R"(\.(lora_B\.|lora_up\.|lokr_w1(_a)?$|dora_scale$|lora_magnitude|magnitude$))");
    TensorMap split;
    for (const auto& [name, tensor] : stored) {
        if (!std::regex_search(name, kFused)) {
            split[std::regex_replace(name, kOutput, "attention$01to_out$010.")] = tensor;
            continue;
        }
        const bool hasRowsOfOutputs = tensor.dim() > 0 && std::regex_search(name, kByOutput);
        for (int part = 0; const char* layer : {"$1to_q.", "$1to_k.", "$1to_v."})
            split[std::regex_replace(name, kFused, layer)] = hasRowsOfOutputs ? tensor.tensor_split(3)[part++] : tensor;
    }
    return split;
}

}  // namespace

Json releasedVae() {
    return {{"latent_channels", 16},
            {"scaling_factor", 0.3611},
            {"shift_factor", 0.1159},
            {"use_quant_conv", false},
            {"use_post_quant_conv", false}};
}

HubFiles turboHelper() {
    return {"ostris/zimage_turbo_training_adapter", {"zimage_turbo_training_adapter_v2.safetensors"}, 340'000'000};
}

std::unique_ptr<VideoModel> open(const ModelFiles& files) {
    const DitConfig config = DitConfig::parse(files.configOr(kTransformer, Json::object()));
    const Json vaeJson = files.configOr(kVae, releasedVae());
    const Json qwenJson = files.configOr(kTextEncoder, qwen4bConfig(kQwen3));
    const sd::VaeConfig vae = sd::VaeConfig::parse(vaeJson);
    const LlamaConfig qwen = parseQwenEncoder(qwenJson);
    files.requireFit(vae.latentChannels == config.channels, kVae);
    files.requireFit(qwen.width == config.textWidth, kTextEncoder);
    const bool isTurbo = files.variant == kTurbo;
    const QwenCaptions captions{.opening = "<|im_start|>user\n",
                                .closing = "<|im_end|>\n<|im_start|>assistant\n",
                                .limit = 512,
                                .states = {qwen.layers - 1}};
    // A gated feed-forward has three matrices, where TransformerSize counts two.
    const TransformerSize size{.patchWidth = config.channels * kStillPatch * kStillPatch,
                               .width = config.width,
                               .heads = config.heads,
                               .blocks = config.blocks + config.refiners,
                               .hiddenWidth = config.hiddenWidth() * 3 / 2};
    return makeVideoModel({.files = files,
                           .medium = Medium::Image,
                           .geometry = {.sideMultiple = static_cast<int>(vae.stride() * kStillPatch), .frameStride = 1},
                           .defaults = std::bind_front(jobDefaults, config.isMiniature(), isTurbo,
                                                       files.json("scheduler/scheduler_config.json")),
                           .textEncoder = makeQwenTextEncoder(qwenJson, files, captions),
                           .codec = makeStillCodec({.config = vaeJson,
                                                    .encoder = sd::vaeEncoder(vae),
                                                    .decoder = sd::vaeDecoder(vae),
                                                    .weights = files.weightsIfAny(kVae),
                                                    .channels = vae.latentChannels,
                                                    .stride = vae.stride(),
                                                    .hasPosterior = true}),
                           .denoiser = {.component = {dit(config), files.weightsIfAny(kTransformer)},
                                        .workload = size,
                                        .overflowsFp16 = true,
                                        .helperLora = isTurbo ? std::optional(turboHelper()) : std::nullopt,
                                        .turboTwin = isTurbo ? "" : std::string("Tongyi-MAI/") + kTurbo},
                           .objective = makeFlowObjective({.layout = flowLayout(config)}),
                           .adapterNames = {.fromFile = withSplitAttention}});
}

Specimens specimens(const SpecimenScale& scale) {
    const Json transformer{
        {"dim", 384}, {"n_heads", 3}, {"n_layers", 2}, {"n_refiner_layers", 1}, {"cap_feat_dim", 128}};
    Json qwen = qwen4bConfig(kQwen3);
    qwen.update({{"vocab_size", 256}, {"hidden_size", 128}, {"num_hidden_layers", 2}});
    Json vae = releasedVae();
    vae.update({{"block_out_channels", {32, 32, 64, 64}}, {"layers_per_block", 1}});
    const auto openSmall = [=]() -> std::shared_ptr<const VideoModel> {
        const auto vaeConfig = sd::VaeConfig::parse(vae);
        return open(withRandomParts({.family = "zimage"},
                                    {{kTransformer, {transformer, dit(DitConfig::parse(transformer))}},
                                     {kVae, {vae, bothHalves(sd::vaeEncoder(vaeConfig), sd::vaeDecoder(vaeConfig))}},
                                     {kTextEncoder, {qwen}}}));
    };
    Specimens all;
    all.trained = {{"transformer", [=, size = specimenClip(scale, 1)] { return videoSpecimen(openSmall(), size); }}};
    addVae(all, "vae", specimenClip(scale, 1), openSmall);
    return all;
}

}  // namespace danlu::zimage
