#pragma once

#include <cstdint>

namespace danlu::kernels {

/// One AdamW update of weights whose moments are stored in 8 bits, in the format of train/optimizers/state_buffer.h.
struct AdamW8 {
    static constexpr int kBlock = 256;
    static constexpr float kSignedLevels = 127;
    static constexpr float kPositiveLevels = 255;

    float* weights = nullptr;
    const float* gradients = nullptr;
    std::int8_t* means = nullptr;
    std::uint8_t* variances = nullptr;
    /// One for each block.
    float* largestMeans = nullptr;
    float* largestVariances = nullptr;

    /// One less each of the betas.
    float meanRate = 0;
    float varianceRate = 0;
    /// What weight decay leaves of a weight.
    float decay = 1;
    /// The learning rate over the mean's bias correction, and one over the root of the variance's.
    float stepSize = 0;
    float rootCorrection = 1;
    float epsilon = 0;
};

/// Compiled once for each instruction set, as cpu_team.h describes.
template <int Width>
void updateBlocks(const AdamW8& update, std::int64_t first, std::int64_t end);

/// On all of this thread's cores, with the widest instructions that the processor has.
void runOnCpu(const AdamW8& update, std::int64_t blocks);

}  // namespace danlu::kernels
