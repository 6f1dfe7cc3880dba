#pragma once

#include <c10/util/accumulate.h>

#include "base/json.h"
#include "nn/unit.h"

// The configs have diffusers' keys. Every default is the released model's, so an empty config describes that.

namespace danlu::minimax {

/// A VAE's own latents are mean + deviation * those that the transformer sees, channel by channel.
struct LatentStatistics {
    std::vector<double> mean;
    std::vector<double> deviation;

    /// The channels are the second dimension.
    [[nodiscard]] Tensor normalise(const Tensor& own) const;
    [[nodiscard]] Tensor restore(const Tensor& normalised) const;
};

struct VideoVaeConfig {
    /// A clip is encoded in chunks. A chunk's first latent is its first frame alone, and each later one has four.
    static constexpr int kChunkFrames = 17;
    static constexpr int kChunkLatents = 5;
    static constexpr int kFramesPerLatent = 4;
    /// A clip ends with the start of one more chunk.
    static constexpr int kTailFrames = 5;
    static constexpr int kTailLatents = 2;
    /// A key of Danlu's own. The makers' and ComfyUI's files keep each head's query, key and value together, and
    /// diffusers' have all queries, then all keys, then all values.
    static constexpr const char* kStacksQkv = "stacks_qkv";

    std::int64_t latentChannels = 24;
    LatentStatistics statistics;
    /// In pixels.
    std::int64_t tileSide = 256;
    std::int64_t leastOverlap = 64;

    // The encoder, by level.
    Shape widths{128, 256, 256, 512, 512, 1024};
    Shape spatialFactors{2, 2, 2, 2, 1, 1};
    Shape temporalFactors{1, 2, 2, 1, 1, 1};
    std::int64_t blocksPerLevel = 2;
    std::int64_t groups = 32;
    double encoderEpsilon = 1e-6;

    // The decoder.
    std::int64_t layers = 36;
    std::int64_t heads = 32;
    std::int64_t headWidth = 64;
    std::int64_t registers = 4;
    std::int64_t hiddenFactor = 4;
    double ropeBase = 100;
    std::int64_t turnedWidth = 48;
    double decoderEpsilon = 1e-5;
    bool stacksQkv = false;

    /// Throws InputError.
    static VideoVaeConfig parse(const Json& config);
    [[nodiscard]] std::int64_t stride() const { return c10::multiply_integers(spatialFactors); }
    [[nodiscard]] std::int64_t decoderWidth() const { return heads * headWidth; }
};

struct AudioVaeConfig {
    /// A key of Danlu's own. ComfyUI's file has plain weights, where the others have a direction and a length.
    static constexpr const char* kHasPlainWeights = "has_plain_weights";

    std::int64_t rate = 32'000;
    std::int64_t latentChannels = 32;
    LatentStatistics statistics;
    bool hasPlainWeights = false;

    std::int64_t encoderWidth = 64;
    Shape encoderStrides{2, 4, 4, 5, 5};
    /// Where the encoder's convolutions end and the decoder's begin.
    std::int64_t trunkWidth = 2048;
    std::int64_t heads = 8;

    std::int64_t decoderWidth = 1024;
    Shape decoderStrides{5, 5, 2, 2, 2, 2, 2};
    Shape decoderKernels{9, 9, 4, 4, 4, 4, 4};
    /// One of each for each of a stage's parallel branches.
    Shape branchKernels{3, 7, 11};
    std::vector<Shape> branchDilations{{1, 3, 5}, {1, 3, 5}, {1, 3, 5}};

    /// Throws InputError.
    static AudioVaeConfig parse(const Json& config);
    [[nodiscard]] std::int64_t samplesPerLatent() const { return c10::multiply_integers(encoderStrides); }
};

}  // namespace danlu::minimax
