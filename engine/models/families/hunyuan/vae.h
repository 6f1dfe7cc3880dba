#pragma once

#include "base/json.h"
#include "nn/unit.h"

namespace danlu::hunyuan {

/// The defaults are the released size.
struct VaeConfig {
    static constexpr std::int64_t kSpatialStride = 8;
    static constexpr std::int64_t kTemporalStride = 4;

    /// Takes Tencent's config.json or diffusers'. Throws InputError.
    static VaeConfig parse(const Json& config);

    /// Of the four levels, from the finest.
    Shape widths{128, 256, 512, 512};
    std::int64_t blocksPerLevel = 2;
    std::int64_t groups = 32;
    std::int64_t latentChannels = 16;
    /// Gives latents a deviation of about 1.
    double scale = 0.476986;
};

// Each half is one unit, so that its weights go to the device once for many tiles. Results are fp32.

/// Reads "pixels" [1, 3, T, H, W], bytes with T = 4n + 1. Returns "moments": the posterior's means and then the
/// logarithms of its variances, before scaling.
Network vaeEncoder(const VaeConfig& config);

/// Reads scaled "latents" [1, C, t, h, w] and returns "video" [1, 3, T, H, W].
Network vaeDecoder(const VaeConfig& config);

/// Scaled latents from the posterior, given standard normal noise of their shape.
Tensor sampleLatents(const VaeConfig& config, const Tensor& moments_BCTHW, const Tensor& noise_BCTHW);

}  // namespace danlu::hunyuan
