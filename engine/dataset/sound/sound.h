#pragma once

#include <vector>

#include "base/files.h"

namespace danlu {

/// One channel, within [-1, 1].
struct Sound {
    int rate = 0;
    std::vector<float> samples;

    [[nodiscard]] double seconds() const { return static_cast<double>(samples.size()) / rate; }
};

/// The speech tokenizers take no more.
inline constexpr double kLongestRecordingSeconds = 30;

/// Part of the cache keys of recordings. It rises whenever decodeSound would give other samples for the same file.
inline constexpr int kRecordingVersion = 1;

/// At the file's own rate, with its channels averaged. `seconds` of 0 reads to the end. Throws InputError.
Sound decodeSound(const fs::path& file, double startSeconds = 0, double seconds = 0);

/// 16-bit PCM, written atomically. Throws Error.
void writeWav(const fs::path& file, const Sound& sound);

}  // namespace danlu
