#pragma once

#include <span>

#include "base/json.h"
#include "nn/placement.h"

namespace danlu::wan {

struct DitConfig {
    /// Takes diffusers' config.json. Throws InputError.
    static DitConfig parse(const Json& config);

    std::int64_t heads = 0;
    std::int64_t headWidth = 0;
    std::int64_t hiddenWidth = 0;
    std::int64_t blocks = 0;
    std::int64_t channels = 0;
    /// More than `channels` for image-to-video, where a mask and the start image's latents follow the noisy ones.
    std::int64_t inputChannels = 0;
    std::int64_t textWidth = 0;
    /// Of CLIP's features, which only Wan 2.1's image-to-video reads; otherwise 0.
    std::int64_t imageWidth = 0;
    std::int64_t timestepWidth = 0;
    /// In frames, rows and columns of latents.
    Shape patch;
    bool normBeforeCrossAttention = true;
    double epsilon = 0;

    [[nodiscard]] std::int64_t width() const { return heads * headWidth; }
    [[nodiscard]] std::int64_t patchWidth() const { return channels * c10::multiply_integers(patch); }
    [[nodiscard]] bool readsStartLatents() const { return inputChannels > channels; }
};

/// What the transformer is told of the pictures that a batch's clips begin with. What it does not read is undefined.
struct StartFrames {
    /// Each picture, followed by blank frames, as the VAE encodes them.
    Tensor latents_BCTHW;
    /// From CLIP.
    Tensor features_BLD;
    /// TI2V: 1 where a clip's first latent frame is free of noise, which puts its tokens at timestep 0; otherwise 0.
    Tensor held_B;
};

/// The rows of text that cross-attention sees. Those past the caption are zero, and are not masked.
inline constexpr std::int64_t kTextRows = 512;

/// The diffusion transformer. It reads ditInputs and returns "prediction", the flow velocity as patches.
Network dit(const DitConfig& config);

/// `texts` are unpadded, [L, textWidth] each. All may be on the host.
TensorMap ditInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& timesteps_B,
                    std::span<const Tensor> texts, const Placement& placement, const StartFrames& start = {});

/// Between latents and the patches of "prediction", in which the channel varies fastest.
Tensor toOutputPatches(const DitConfig& config, const Tensor& latents_BCTHW);
Tensor fromOutputPatches(const DitConfig& config, const Tensor& patches_BND, at::IntArrayRef latentShape);

}  // namespace danlu::wan
