#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/files.h"

namespace danlu {

/// What decodeSound takes.
struct SoundRange {
    fs::path file;
    double startSeconds = 0;
    double seconds = 0;
    /// It is then taken as decodeClipSound takes it, and must have a length.
    bool isOfClip = false;

    bool operator==(const SoundRange&) const = default;
};

/// A sound of any length in at most a few thousand columns of equal length.
struct SoundPicture {
    /// On the mel scale from 0 to kTopHertz, whatever the rate, so that pictures can be compared.
    static constexpr int kBands = 128;
    static constexpr double kTopHertz = 12'000;

    struct Column {
        float lowest = 1;
        float highest = -1;
        /// Empty unless it was asked for. From 0 at 90 decibels below full scale to 255 at 10 below.
        std::vector<std::uint8_t> bands;
    };

    double seconds = 0;
    std::vector<Column> columns;
};

/// Empty once `isCancelled` says so. Throws InputError.
SoundPicture pictureOf(const SoundRange& range, bool withSpectrum, const std::function<bool()>& isCancelled = {});

}  // namespace danlu
