#pragma once

#include "models/families/minimax/codec/configs.h"

// Both halves take one tile of one chunk, in a batch of one, and have the makers' names.

namespace danlu::minimax {

/// A causal convolutional network in fp32, from "pixels" in bytes to "moments": the means of the VAE's own latents, and
/// then the logarithms of their variances.
Network videoEncoder(const VideoVaeConfig& config);

/// A transformer, from the VAE's own "latents" to a "video" with four frames for each. It is black at -1 and white at
/// 1, and is not clamped.
Network videoDecoder(const VideoVaeConfig& config);
/// The floating-point operations of the decoder for a tile of so many latents.
double videoDecoderFlops(const VideoVaeConfig& config, std::int64_t latents);

/// The pixels that the networks see have ImageNet's mean and deviation removed. These are [3, 1, 1, 1], for pixels from
/// 0 to 1.
struct PixelStatistics {
    Tensor mean;
    Tensor deviation;

    explicit PixelStatistics(at::Device device);
};

}  // namespace danlu::minimax
