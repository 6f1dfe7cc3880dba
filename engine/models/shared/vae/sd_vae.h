#pragma once

#include "base/json.h"
#include "nn/unit.h"

// Stable Diffusion's VAE and FLUX.1's, applied to one frame at a time. It always runs in fp32.

namespace danlu::sd {

inline constexpr double kStableDiffusionScale = 0.18215;

struct VaeConfig {
    /// Takes the config.json of diffusers' AutoencoderKL; what it leaves out is as in sd-vae-ft-ema. Throws InputError.
    static VaeConfig parse(const Json& config);

    /// From the finest level to the coarsest.
    Shape widths;
    std::int64_t blocksPerLevel = 0;
    std::int64_t latentChannels = 0;
    std::int64_t groups = 0;
    /// Latents are (z - shift) * scale, which gives them about unit variance.
    double scale = 0;
    double shift = 0;
    bool hasQuantConvolutions = true;

    /// A side that is no multiple of this loses its remainder.
    [[nodiscard]] std::int64_t stride() const { return std::int64_t{1} << (widths.size() - 1); }
};

/// Reads "pixels", bytes [1, 3, T, H, W]. Returns the "mean" and "deviation" of the scaled latents, [1, C, T, h, w].
Network vaeEncoder(const VaeConfig& config);
/// Reads "latents" and returns "video", [1, 3, T, H, W] in [-1, 1].
Network vaeDecoder(const VaeConfig& config);

}  // namespace danlu::sd
