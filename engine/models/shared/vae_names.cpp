#include "models/shared/vae_names.h"

namespace danlu {

Renaming stableDiffusionVaeNames(const std::string& layout) {
    constexpr int kLevels = 4;
    Renaming names(layout);
    // The decoder's levels are numbered from the finest.
    for (int level = 0; level < kLevels; ++level) {
        names.replace("up_blocks." + std::to_string(level), "up." + std::to_string(kLevels - 1 - level));
    }
    return names.replace("down_blocks", "down")
        .replace("mid_block.resnets.0", "mid.block_1")
        .replace("mid_block.resnets.1", "mid.block_2")
        .replace("mid_block.attentions.0", "mid.attn_1")
        .replace("resnets", "block")
        .replace("downsamplers.0", "downsample")
        .replace("upsamplers.0", "upsample")
        .replace("conv_shortcut", "nin_shortcut")
        .replace("conv_norm_out", "norm_out")
        .replace("group_norm", "norm")
        .replace("to_q", "q")
        .replace("to_k", "k")
        .replace("to_v", "v")
        .replace("to_out.0", "proj_out");
}

}  // namespace danlu
