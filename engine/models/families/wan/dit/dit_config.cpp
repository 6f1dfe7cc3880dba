#include "models/discovery/config_reader.h"
#include "models/families/wan/dit/dit.h"

namespace danlu::wan {

DitConfig DitConfig::parse(const Json& config) {
    const ConfigReader reader(config, "Wan transformer");
    const std::int64_t channels = reader.size("out_channels", 16);
    const DitConfig parsed{.heads = reader.size("num_attention_heads", 40),
                           .headWidth = reader.size("attention_head_dim", 128),
                           .hiddenWidth = reader.size("ffn_dim", 13824),
                           .blocks = reader.size("num_layers", 40, 1000),
                           .channels = channels,
                           .inputChannels = reader.size("in_channels", channels),
                           .textWidth = reader.size("text_dim", 4096),
                           .imageWidth = reader.size("image_dim", 0),
                           .timestepWidth = reader.size("freq_dim", 256),
                           .patch = reader.sizes("patch_size", {1, 2, 2}),
                           .normBeforeCrossAttention = config.value("cross_attn_norm", Json(true)) != false,
                           .epsilon = reader.positive("eps", 1e-6)};
    // The mask has a channel for each of the frames that make a latent one.
    constexpr std::int64_t kMaskChannels = 4;
    if (parsed.inputChannels != channels || parsed.imageWidth > 0) {
        reader.expect("in_channels", 2 * channels + kMaskChannels);
    }
    reader.expect("added_kv_proj_dim", parsed.imageWidth > 0 ? Json(parsed.width()) : Json());
    // First-and-last-frame models, and VACE.
    reader.expect("pos_embed_seq_len", nullptr);
    reader.expect("vace_layers", nullptr);
    reader.expect("qk_norm", "rms_norm_across_heads");
    reader.check("patch_size", parsed.patch.size() == 3 && parsed.patch[0] == 1 && parsed.patch[1] == parsed.patch[2]);
    reader.check("attention_head_dim", parsed.headWidth % 2 == 0 && parsed.headWidth >= 6);
    reader.check("freq_dim", parsed.timestepWidth % 2 == 0);
    return parsed;
}

}  // namespace danlu::wan
