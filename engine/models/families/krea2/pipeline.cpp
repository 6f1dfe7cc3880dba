#include "models/families/krea2/pipeline.h"

#include "models/diffusion/latent_diffusion.h"
#include "models/diffusion/qwen_text_encoder.h"
#include "models/diffusion/stills.h"
#include "models/discovery/config_reader.h"
#include "models/families/krea2/dit.h"
#include "models/shared/vae/wan_vae.h"
#include "models/specimens/random_weights.h"
#include "models/specimens/video_specimen.h"

namespace danlu::krea2 {
namespace {

Json jobDefaults(bool isMiniature, bool isTurbo, bool fullFinetune) {
    Json settings = stillDefaults(isMiniature, fullFinetune);
    // The makers' guidance of 4.5 counts from 0. Raw's shift follows the size, and Turbo's is fixed.
    settings.update({{"preview.steps", isTurbo ? 8 : 28}, {"preview.guidance", isTurbo ? 1 : 5.5}});
    if (isTurbo) settings["preview.shift"] = std::exp(1.15);
    return settings;
}

QwenCaptions captionsFor(const DitConfig& config, const ModelFiles& files) {
    Shape everyThird;
    for (std::int64_t i = 0; i < config.textStates; ++i) everyThird.push_back(2 + 3 * i);
    const Json index = files.json("model_index.json");
    const Shape states = ConfigReader(index, "model_index.json").sizes("text_encoder_select_layers", everyThird);
    files.requireFit(std::ssize(states) == config.textStates, kTextEncoder);
    // The model was trained on exactly these bytes, which are Qwen-Image's.
    return {.opening =
                "<|im_start|>system\nDescribe the image by detailing the color, shape, size, texture, quantity, "
                "text, spatial relationships of the objects and background:<|im_end|>\n<|im_start|>user\n",
            .closing = "<|im_end|>\n<|im_start|>assistant\n",
            .dropsOpening = true,
            .keepsClosing = true,
            .limit = 512,
            .states = states};
}

void renameModule(TensorMap& stored, const std::string& from, const std::string& to) {
    for (auto found = stored.lower_bound(from); found != stored.end() && found->first.starts_with(from);) {
        auto entry = stored.extract(found++);
        entry.key().replace(0, from.size(), to);
        stored.insert(std::move(entry));
    }
}

/// A LoRA under diffusers' names gets the makers'.
TensorMap withMakersNames(const Network& network, TensorMap stored) {
    for (const Unit& unit : network) {
        for (const WeightSpec& spec : unit.weights) {
            if (!spec.name.ends_with(".weight")) continue;
            const std::string module = spec.name.substr(0, spec.name.rfind('.'));
            const std::string theirs = diffusersNames().locate(module).front().name + ".";
            for (const char* prefix : {"transformer.", "diffusion_model.", "base_model.model.", ""})
                renameModule(stored, prefix + theirs, "diffusion_model." + module + ".");
        }
    }
    return stored;
}

}  // namespace

const Renaming& diffusersNames() {
    static const Renaming kNames = Renaming("diffusers")
                                       .replace("^first", "img_in")
                                       .replace("^tmlp.0", "time_embed.linear_1")
                                       .replace("^tmlp.2", "time_embed.linear_2")
                                       .replace("^tproj.1", "time_mod_proj")
                                       .replace("^txtmlp.0", "txt_in.norm")
                                       .replace("^txtmlp.1", "txt_in.linear_1")
                                       .replace("^txtmlp.3", "txt_in.linear_2")
                                       .replace("^txtfusion", "text_fusion")
                                       .replace("^blocks", "transformer_blocks")
                                       .replace("^last", "final_layer")
                                       .replace("modulation.lin", "scale_shift_table")
                                       .replace("mod.lin", "scale_shift_table")
                                       .replace("wq", "to_q")
                                       .replace("wk", "to_k")
                                       .replace("wv", "to_v")
                                       .replace("wo", "to_out.0")
                                       .replace("attn.gate", "attn.to_gate")
                                       .replace("qknorm.qnorm", "norm_q")
                                       .replace("qknorm.knorm", "norm_k")
                                       .replace("mlp", "ff")
                                       .replace("prenorm", "norm1")
                                       .replace("postnorm", "norm2")
                                       .replace("scale", "weight");
    return kNames;
}

HubFiles turboHelper() {
    return {"ostris/krea2_turbo_training_adapter", {"krea2_turbo_training_adapter_v1.safetensors"}, 230'000'000};
}

std::unique_ptr<VideoModel> open(const ModelFiles& files) {
    const DitConfig config = DitConfig::parse(files.configOr(kTransformer, Json::object()));
    const Json vaeJson = files.configOr(kVae, Json::object());
    const Json qwenJson = files.configOr(kTextEncoder, qwen4bConfig(kQwen3Vl));
    const wan::VaeConfig vae = wan::VaeConfig::parse(vaeJson);
    files.requireFit(vae.latentChannels * kStillPatch * kStillPatch == config.patchWidth, kVae);
    files.requireFit(parseQwenEncoder(qwenJson).width == config.text.width, kTextEncoder);
    const bool isTurbo = files.variant == kTurbo;
    const BlockSize& block = config.main;
    // Queries, the gate and the output are square. Keys, values and a gated feed-forward count as its hidden width.
    const TransformerSize size{.patchWidth = config.patchWidth,
                               .width = block.width,
                               .heads = block.heads,
                               .blocks = config.blocks,
                               .hiddenWidth = block.hiddenWidth * 3 / 2 + block.keyHeads * block.headWidth(),
                               .squareMatrices = 3};
    const Network network = dit(config);
    return makeVideoModel(
        {.files = files,
         .medium = Medium::Image,
         .geometry = {.sideMultiple = static_cast<int>(vae.spatialStride * kStillPatch), .frameStride = 1},
         .defaults = std::bind_front(jobDefaults, config.isMiniature(), isTurbo),
         .textEncoder = makeQwenTextEncoder(qwenJson, files, captionsFor(config, files)),
         .codec = makeStillCodec({.config = vaeJson,
                                  .encoder = wan::vaeEncoder(vae),
                                  .decoder = wan::vaeDecoder(vae),
                                  .weights = files.weightsIfAny(kVae),
                                  .channels = vae.latentChannels,
                                  .stride = vae.spatialStride}),
         .denoiser = {.component = {network, files.weightsIfAny(kTransformer)},
                      .workload = size,
                      .helperLora = isTurbo ? std::optional(turboHelper()) : std::nullopt,
                      .turboTwin = isTurbo ? "" : std::string("krea/Krea-2-") + kTurbo},
         .objective = makeFlowObjective({.layout = flowLayout(config)}),
         .adapterNames = {.fromFile = std::bind_front(withMakersNames, network)}});
}

Specimens specimens(const SpecimenScale& scale) {
    const Json transformer{
        {"num_attention_heads", 4},       {"num_key_value_heads", 1},      {"num_layers", 2},
        {"intermediate_size", 512},       {"text_hidden_dim", 256},        {"text_num_attention_heads", 2},
        {"text_num_key_value_heads", 2},  {"text_intermediate_size", 256}, {"num_text_layers", 2},
        {"num_layerwise_text_blocks", 1}, {"num_refiner_text_blocks", 1}};
    Json qwen = qwen4bConfig(kQwen3Vl);
    qwen.update({{"vocab_size", 256}, {"hidden_size", 256}, {"num_hidden_layers", 6}});
    const auto openSmall = [=]() -> std::shared_ptr<const VideoModel> {
        return open(withRandomParts(
            {.family = "krea2"},
            {{kTransformer, {transformer, dit(DitConfig::parse(transformer))}}, {kTextEncoder, {qwen}}}));
    };
    // Its VAE is Wan's design, whose specimens cover it.
    Specimens all;
    all.trained = {{"transformer", [=, size = specimenClip(scale, 1)] { return videoSpecimen(openSmall(), size); }}};
    return all;
}

}  // namespace danlu::krea2
