#pragma once

#include <span>

#include "base/json.h"
#include "nn/placement.h"

namespace danlu::hunyuan {

/// The defaults are the released size.
struct DitConfig {
    /// Takes diffusers' config.json. Throws InputError for a variant that is not text-to-video.
    static DitConfig parse(const Json& config);

    std::int64_t heads = 24;
    std::int64_t headWidth = 128;
    std::int64_t hiddenWidth = 12288;
    std::int64_t doubleBlocks = 20;
    std::int64_t singleBlocks = 40;
    std::int64_t refinerBlocks = 2;
    std::int64_t channels = 16;
    std::int64_t textWidth = 4096;
    std::int64_t pooledWidth = 768;
    /// The side of a patch, in latents of one frame.
    std::int64_t patch = 2;
    /// The channels of a head that RoPE gives to frames, rows and columns.
    Shape rotaryWidths{16, 56, 56};
    double rotaryBase = 256;

    [[nodiscard]] std::int64_t width() const { return heads * headWidth; }
    [[nodiscard]] std::int64_t patchWidth() const { return channels * patch * patch; }
};

/// The diffusion transformer, under Tencent's names. It reads ditInputs and returns "prediction", the flow velocity as
/// patches.
Network dit(const DitConfig& config);

/// What the encoders made of a caption.
struct Caption {
    /// Llama's states, unpadded.
    Tensor tokens_LD;
    /// CLIP's.
    Tensor pooled_D;
};

/// `guidance` is the scale whose effect the network is to imitate. All tensors may be on the host.
TensorMap ditInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& timesteps_B, double guidance,
                    std::span<const Caption> captions, const Placement& placement);

/// Between latents and patches, in which the channel varies slowest.
Tensor toPatches(const DitConfig& config, const Tensor& latents_BCTHW);
Tensor fromPatches(const DitConfig& config, const Tensor& patches_BND, at::IntArrayRef latentShape);

}  // namespace danlu::hunyuan
