#include "models/families/minimax/codec/audio_vae.h"
#include "models/families/minimax/codec/codec.h"
#include "models/families/minimax/codec/video_vae.h"

namespace danlu::minimax {
namespace {

/// The makers' video VAE lies beside a config with other keys, which says what the defaults do. A single file may lie
/// beside any model's.
Json ownVaeConfig(const Json& stored) {
    const bool isOwn =
        stored.is_object() && stored.value("_class_name", Json()).dump().find("MiniMaxH3") != std::string::npos;
    return isOwn ? stored : Json::object();
}

Renaming diffusersVideoVae() {
    return Renaming("diffusers")
        .replace("^encoder.down", "encoder.down_blocks")
        .replace("block", "resnets")
        .replace("nin_shortcut", "conv_shortcut")
        .replace("downsample", "downsamplers.0")
        .replace("x_embedder", "proj_in")
        .join("to_qkv", {"to_q", "to_k", "to_v"})
        .replace("to_out", "to_out.0")
        .swapHalves("ff.w1")
        .replace("ff.w1", "ff.net.0.proj")
        .replace("ff.w2", "ff.net.2");
}

std::optional<PartIdentity> identifyVideoVae(const StoredShapes& shapes, const Json& stored) {
    if (!shapes.has("decoder.register_tokens") || !shapes.has("decoder.x_embedder.weight")) return std::nullopt;
    Json config = ownVaeConfig(stored);
    config.erase(VideoVaeConfig::kStacksQkv);
    if (shapes.layout() == "diffusers") config[VideoVaeConfig::kStacksQkv] = true;
    const VideoVaeConfig parsed = VideoVaeConfig::parse(config);
    return PartIdentity{.variant = kCodecVariant,
                        .config = config,
                        .network = bothHalves(videoEncoder(parsed), videoDecoder(parsed)),
                        // Only the VAE's own training reads the first, and ComfyUI stores the released statistics.
                        .spare = {"decoder.mask_token", "latents_mean", "latents_std"}};
}

std::optional<PartIdentity> identifyAudioVae(const StoredShapes& shapes, const Json& stored) {
    const bool isPlain = shapes.layout() == "comfyui";
    if (!shapes.has("pre_block.attn.q_bias") ||
        !shapes.has(isPlain ? "decoder.conv_pre.weight" : "decoder.conv_pre.weight_g"))
        return std::nullopt;
    Json config = ownVaeConfig(stored);
    config.erase(AudioVaeConfig::kHasPlainWeights);
    if (isPlain) config[AudioVaeConfig::kHasPlainWeights] = true;
    const AudioVaeConfig parsed = AudioVaeConfig::parse(config);
    return PartIdentity{.variant = kCodecVariant,
                        .config = config,
                        .network = bothHalves(audioEncoder(parsed), audioDecoder(parsed)),
                        // The model takes the posterior's mean, and never its deviation.
                        .spare = {"logs_proj.*", "latents_mean", "latents_std"}};
}

}  // namespace

std::vector<PartKind> codecKinds() {
    // The makers' code loads both of PyTorch's spellings of weight normalisation. diffusers has the older one.
    const Renaming newerSpelling = Renaming("original")
                                       .replace("weight_g", "parametrizations.weight.original0")
                                       .replace("weight_v", "parametrizations.weight.original1");
    return {{kVae, PartRole::Vae, {Renaming("original"), diffusersVideoVae()}, identifyVideoVae},
            {kAudioVae, PartRole::Vae, {Renaming("original"), newerSpelling, Renaming("comfyui")}, identifyAudioVae}};
}

}  // namespace danlu::minimax
