#pragma once

#include <vector>

#include "base/files.h"

namespace danlu {

class SoundReader;

/// A stretch of a recording, in hundredths of a second.
struct Stretch {
    int from = 0;
    int to = 0;

    [[nodiscard]] int length() const { return to - from; }
};

/// What one pass over a recording tells.
struct Loudness {
    static constexpr int kStepsPerSecond = 100;

    int rate = 0;
    int channels = 0;
    double seconds = 0;
    std::size_t contentHash = 0;
    /// The share of samples that lie in flat tops at full scale.
    double clipped = 0;
    /// Of each hundredth of a second, in decibels from full scale.
    std::vector<float> levels;

    /// Takes a range as decodeSound does. Throws InputError.
    static Loudness of(const fs::path& file, double startSeconds = 0, double seconds = 0);
    static Loudness of(SoundReader& reader);

    [[nodiscard]] bool isSilent() const;
    /// Where nobody speaks for at least `leastLength`, judged against this recording's own voice and noise.
    [[nodiscard]] std::vector<Stretch> pauses(int leastLength) const;
};

}  // namespace danlu
