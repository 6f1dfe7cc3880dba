#pragma once

#include "nn/unit.h"

// Spectrograms, in fp32 and on the host.

namespace danlu {

inline constexpr int kWhisperRate = 16'000;
/// The samples from one of Whisper's frames to the next.
inline constexpr std::int64_t kWhisperHop = 160;

/// [bins, positions]: filter i rises from edge i to edge i + 1, and falls to edge i + 2.
Tensor triangularFilters(const Tensor& edges, const Tensor& positions);
Tensor fftFrequencies(int rate, std::int64_t fftSize);
/// librosa's default: filters of equal area, evenly spaced up to 1 kHz and by equal ratios above.
Tensor slaneyFilters(int rate, std::int64_t fftSize, std::int64_t bins, double highest);

/// [frequencies, T], under a Hann window, with `mirrored` samples added at each end.
Tensor powerSpectrum(const Tensor& samples, std::int64_t mirrored, std::int64_t fftSize, std::int64_t window,
                     std::int64_t hop);

/// [bins, T], not padded to 30 seconds. From kWhisperRate.
Tensor whisperLogMel(const Tensor& samples, std::int64_t bins);

}  // namespace danlu
