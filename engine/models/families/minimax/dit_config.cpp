#include "models/discovery/config_reader.h"
#include "models/families/minimax/dit.h"

namespace danlu::minimax {

DitConfig DitConfig::parse(const Json& config) {
    constexpr std::int64_t kMostBlocks = 128;
    const ConfigReader reader(config, "MiniMax-H3");
    const DitConfig parsed{.width = reader.size("hidden_size", 5376),
                           .heads = reader.size("num_attention_heads", 56, 1024),
                           .headWidth = reader.size("attention_head_dim", 128, 1024),
                           .hiddenWidth = reader.size("ffn_dim", 14336),
                           .blocks = reader.size("num_layers", 50, kMostBlocks),
                           .refinerBlocks = reader.size("num_refiner_layers", 2, kMostBlocks),
                           .pictureChannels = reader.size("in_channels", 24),
                           .soundChannels = reader.size("audio_in_channels", 32),
                           .textWidth = reader.size("text_dim", 5120),
                           .timeWaves = reader.size("freq_dim", 256),
                           .timeHiddenWidth = reader.size("time_embed_hidden_dim", 5376),
                           .timeWidth = reader.size("time_embed_dim", 2688),
                           .timeTableRows = reader.size(kTimeTableRows, 0),
                           .rotaryPairs = reader.size("rope_freq_dim", 16),
                           .rotaryBase = reader.positive("rope_theta", 10000),
                           .epsilon = reader.positive("norm_eps", 1e-5),
                           .headEpsilon = reader.positive("qk_norm_eps", 1e-5),
                           .finalEpsilon = reader.positive("final_norm_eps", 1e-5)};
    reader.expect("patch_size", Json::array({1, kPatchSide, kPatchSide}));
    reader.check("rope_freq_dim", 6 * parsed.rotaryPairs <= parsed.headWidth);
    reader.check("freq_dim", parsed.timeWaves % 2 == 0);
    reader.check(kTimeTableRows, parsed.timeTableRows != 1);
    return parsed;
}

Json configOfShapes(const StoredShapes& shapes, const Json& stored) {
    const std::int64_t headWidth = shapes.side("blocks.0.attn.q_norm.weight", 0);
    Json config{{"hidden_size", shapes.side("blocks.0.norm1.weight", 0)},
                {"attention_head_dim", headWidth},
                {"num_attention_heads", shapes.side("blocks.0.attn.qkv_proj.weight", 0) / (3 * headWidth)},
                {"ffn_dim", shapes.side("blocks.0.mlp.fc1.weight", 0) / 2},
                {"in_channels", shapes.side("video_patch_proj.weight", 1) / (kPatchSide * kPatchSide)},
                {"audio_in_channels", shapes.side("audio_patch_proj.weight", 1)},
                {"text_dim", shapes.side("condition_proj.weight", 1)},
                {"time_embed_dim", shapes.side("final_layer.adaln_proj.linear.weight", 1)}};
    // At the released width, a file that lacks blocks is incomplete.
    if (config.at("hidden_size") != DitConfig::parse(Json::object()).width) {
        config["num_layers"] = shapes.count("blocks.*.norm1.weight");
        config["num_refiner_layers"] = shapes.count("token_refiner.blocks.*.norm1.weight");
    }
    if (shapes.has("adaln_t_table")) {
        config[kTimeTableRows] = shapes.side("adaln_t_table", 0);
    } else {
        config["freq_dim"] = shapes.side("time_embedder.proj_in.weight", 1);
        config["time_embed_hidden_dim"] = shapes.side("time_embedder.proj_in.weight", 0);
    }
    for (const char* key : {"rope_freq_dim", "rope_theta", "norm_eps", "qk_norm_eps", "final_norm_eps", "patch_size"}) {
        if (stored.contains(key) && stored.contains("time_embed_dim")) config[key] = stored.at(key);
    }
    if (shapes.has("rope.inv_freq")) config["rope_freq_dim"] = shapes.side("rope.inv_freq", 0);
    return config;
}

const Renaming& diffusersNames() {
    static const Renaming kNames = Renaming("diffusers")
                                       .replace("^blocks", "transformer_blocks")
                                       .replace("^token_refiner.blocks", "token_refiner.refiner_blocks")
                                       .replace("^time_embedder.proj_in", "time_embedder.linear_1")
                                       .replace("^time_embedder.proj_out", "time_embedder.linear_2")
                                       .replace("^video_patch_proj", "proj_in")
                                       .replace("^audio_patch_proj", "audio_proj_in")
                                       .replace("^condition_proj", "context_embedder")
                                       .replace("^final_layer.norm", "norm_out.norm")
                                       .replace("^final_layer.adaln_proj.linear", "norm_out.linear")
                                       .replace("^final_layer.video_out", "proj_out")
                                       .replace("^final_layer.audio_out", "audio_proj_out")
                                       .replace("q_norm", "norm_q")
                                       .replace("k_norm", "norm_k")
                                       .replace("out_proj", "to_out.0")
                                       .join("qkv_proj", {"to_q", "to_k", "to_v"})
                                       .swapHalves("mlp.fc1")
                                       .replace("mlp.fc1", "ff.net.0.proj")
                                       .replace("mlp.fc2", "ff.net.2");
    return kNames;
}

Workload workloadOf(const DitConfig& config, const Shape& latents_CTHW) {
    // A latent frame stands for 17/5 frames, each of which has 5/3 latents of sound on either side.
    constexpr double kSoundTokensPerLatentFrame = 2 * 17.0 / 3;
    constexpr double kUsualCaption = 200;
    const auto pictures = static_cast<double>(latents_CTHW[2] * latents_CTHW[3]) / (kPatchSide * kPatchSide);
    const double tokens = static_cast<double>(latents_CTHW[1]) * (pictures + kSoundTokensPerLatentFrame) +
                          (config.isMiniature() ? 0 : kUsualCaption);
    const double rows = tokens * static_cast<double>(config.blocks);
    const std::int64_t weights = config.width * (4 * config.attentionWidth() + 3 * config.hiddenWidth);
    // Attention is wider than the residual stream, and its width is what a split exchanges.
    const double stream = rows * static_cast<double>(config.attentionWidth());
    return {2 * rows * static_cast<double>(weights), 4 * stream * tokens, static_cast<int>(config.heads), stream};
}

}  // namespace danlu::minimax
