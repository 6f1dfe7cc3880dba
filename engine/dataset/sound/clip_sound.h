#pragma once

#include <optional>
#include <vector>

#include "base/files.h"
#include "dataset/tracks.h"

// A clip's sound, on the clock of its pictures: times count from the first picture, as those of decodeFrames do.

namespace danlu {

/// Part of the keys of caches. It rises whenever these functions would give other results for the same file.
inline constexpr int kClipSoundVersion = 2;

struct StereoSound {
    int rate = 0;
    /// Left and right in turn.
    std::vector<float> samples;

    /// The samples of one channel.
    [[nodiscard]] std::int64_t length() const { return std::ssize(samples) / 2; }
    /// Whether it is digital silence: nothing in it reaches 80 decibels below full scale, which allows for dither.
    [[nodiscard]] bool isSilent() const;
    void swapSides();
};

/// The sound that goes with a run of frames.
struct SoundCut {
    double startSeconds = 0;
    /// Of the result.
    int rate = 0;
    std::int64_t length = 0;
    /// The clip's seconds in one second of the result. The pitch does not change with it.
    double speed = 1;
};

/// Exactly what a model hears: within [-1, 1], and silent wherever the file has no sound. Throws InputError.
StereoSound decodeClipSound(const fs::path& file, const SoundCut& cut);

/// For a clip whose pictures last so long. Empty if it has no sound track; one that cannot be decoded has a `failure`.
/// Throws InputError if the file cannot be read at all.
std::optional<SoundTrack> probeClipSound(const fs::path& file, double seconds);

}  // namespace danlu
