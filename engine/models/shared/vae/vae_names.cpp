#include "models/shared/vae/vae_names.h"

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

Renaming originalWanVaeNames(bool inLevels) {
    Renaming renaming = Renaming("original")
                            .replace("norm1", "residual.0")
                            .replace("conv1", "residual.2")
                            .replace("norm2", "residual.3")
                            .replace("conv2", "residual.6")
                            .replace("conv_shortcut", "shortcut")
                            .replace("mid_block.resnets.0", "middle.0")
                            .replace("mid_block.attentions.0", "middle.1")
                            .replace("mid_block.resnets.1", "middle.2")
                            .replace("conv_in", "conv1")
                            .replace("norm_out", "head.0")
                            .replace("conv_out", "head.2")
                            .replace("^quant_conv", "conv1")
                            .replace("^post_quant_conv", "conv2");
    // A level has two residual blocks in the encoder and three in the decoder, and then its resampler.
    if (inLevels) {
        return renaming.replace("down_blocks.*.resnets", "downsamples.*.downsamples")
            .replace("down_blocks.*.downsampler", "downsamples.*.downsamples.2")
            .replace("up_blocks.*.resnets", "upsamples.*.upsamples")
            .replace("up_blocks.*.upsampler", "upsamples.*.upsamples.3");
    }
    constexpr int kDecoderLayers = 15;
    for (int layer = 0; layer < kDecoderLayers; ++layer) {
        const std::string inLevel = layer % 4 == 3 ? "upsamplers.0" : c10::str("resnets.", layer % 4);
        renaming.replace(c10::str("up_blocks.", layer / 4, ".", inLevel), c10::str("upsamples.", layer));
    }
    return renaming.replace("down_blocks", "downsamples");
}

}  // namespace danlu
