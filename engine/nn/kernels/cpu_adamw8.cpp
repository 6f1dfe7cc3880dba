// Plain loops over one block, which stays in the first cache. The compiler turns them into vector instructions.
// Nothing here calls an inline library function, of which the linker might keep this file's copy for all processors.

#include "nn/kernels/adamw8.h"

namespace danlu::kernels {
namespace {

constexpr int kBlock = AdamW8::kBlock;

/// To the nearest integer and ties to even, for values up to a few million.
int rounded(float value) {
    constexpr float kWithoutFraction = 0x1.8p23F;
    return static_cast<int>(value + kWithoutFraction - kWithoutFraction);
}

/// Magnitudes are in the order of their bits, and a maximum of integers can be vectorised.
float largestIn(const float* values) {
    int largest = 0;
    for (int i = 0; i < kBlock; ++i) {
        const int bits = __builtin_bit_cast(int, values[i]) & 0x7FFFFFFF;
        largest = bits > largest ? bits : largest;
    }
    return __builtin_bit_cast(float, largest);
}

void updateBlock(const AdamW8 update, float* __restrict weights, const float* __restrict gradients,
                 std::int8_t* __restrict means, std::uint8_t* __restrict variances, std::int64_t block) {
    float mean[kBlock];      // NOLINT(modernize-avoid-c-arrays)
    float variance[kBlock];  // NOLINT(modernize-avoid-c-arrays)
    const float oldMean = update.largestMeans[block];
    const float oldVariance = update.largestVariances[block];
    for (int i = 0; i < kBlock; ++i) {
        const float root = static_cast<float>(means[i]) * (1 / AdamW8::kSignedLevels);
        const float fourthRoot = static_cast<float>(variances[i]) * (1 / AdamW8::kPositiveLevels);
        mean[i] = root * __builtin_fabsf(root) * oldMean;
        variance[i] = (fourthRoot * fourthRoot) * (fourthRoot * fourthRoot) * oldVariance;
    }
    for (int i = 0; i < kBlock; ++i) {
        mean[i] += update.meanRate * (gradients[i] - mean[i]);
        variance[i] += update.varianceRate * (gradients[i] * gradients[i] - variance[i]);
        const float spread = __builtin_sqrtf(variance[i]) * update.rootCorrection + update.epsilon;
        weights[i] = weights[i] * update.decay - update.stepSize * mean[i] / spread;
    }

    const auto inverseOf = [](float largest) { return 1 / (largest > __FLT_MIN__ ? largest : __FLT_MIN__); };
    const float perMean = inverseOf(update.largestMeans[block] = largestIn(mean));
    const float perVariance = inverseOf(update.largestVariances[block] = largestIn(variance));
    for (int i = 0; i < kBlock; ++i) {
        const float root = __builtin_sqrtf(__builtin_fabsf(mean[i]) * perMean) * AdamW8::kSignedLevels;
        means[i] = static_cast<std::int8_t>(rounded(__builtin_copysignf(root, mean[i])));
        const int level =
            rounded(__builtin_sqrtf(__builtin_sqrtf(variance[i] * perVariance)) * AdamW8::kPositiveLevels);
        // A variance that rounded to zero would make the next update huge.
        const int least = __builtin_bit_cast(int, variance[i]) > 0 ? 1 : 0;
        variances[i] = static_cast<std::uint8_t>(level > least ? level : least);
    }
}

}  // namespace

template <int Width>
void updateBlocks(const AdamW8& update, std::int64_t first, std::int64_t end) {
    for (std::int64_t block = first; block < end; ++block) {
        const std::int64_t at = block * kBlock;
        updateBlock(update, update.weights + at, update.gradients + at, update.means + at, update.variances + at,
                    block);
    }
}

template void updateBlocks<DANLU_LANES>(const AdamW8& update, std::int64_t first, std::int64_t end);

}  // namespace danlu::kernels
