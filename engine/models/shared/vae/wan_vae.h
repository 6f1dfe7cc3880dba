#pragma once

#include <cstdint>
#include <vector>

#include "base/json.h"
#include "nn/unit.h"

namespace danlu::wan {

struct VaeConfig {
    /// Takes the config.json of diffusers' AutoencoderKLWan. Throws InputError.
    static VaeConfig parse(const Json& config);

    std::int64_t latentChannels = 0;
    std::int64_t spatialStride = 0;
    std::int64_t temporalStride = 0;

    /// Wan 2.2's VAE folds squares of this many pixels a side into channels, and adds a shortcut around each level.
    std::int64_t fold = 1;
    bool hasShortcuts = false;
    std::int64_t encoderWidth = 0;
    std::int64_t decoderWidth = 0;
    /// One for each level, from the pixels inwards.
    std::vector<std::int64_t> widthFactors;
    std::int64_t blocksPerLevel = 0;
    /// For each passage from a level to the next.
    std::vector<bool> halvesTime;
    std::vector<double> latentMean;
    std::vector<double> latentDeviation;
};

/// Reads "pixels" [1, 3, T, H, W] as uint8, where T is 1 more than a multiple of the temporal stride. Returns
/// "latents" [1, C, t, h, w] in fp32: the posterior's mean, normalised for the transformer.
/// `blankFrames` of middle grey follow the pixels, and count towards T.
Network vaeEncoder(const VaeConfig& config, std::int64_t blankFrames = 0);

/// Reads normalised "latents" and returns "video" [1, 3, T, H, W] in fp32, from -1 to 1.
Network vaeDecoder(const VaeConfig& config);

}  // namespace danlu::wan
