#pragma once

#include "dataset/sound/clip_sound.h"

namespace danlu {

/// What withTempo reads on either side of the stretch that it plays.
inline constexpr double kTempoMarginSeconds = 0.03;

/// `length` samples that play `source` at `speed`, from its first margin's end on, and at its own pitch. It overlaps
/// short pieces where their waveforms agree best (WSOLA), and takes each from within 8 ms of its time, so no error
/// builds up.
StereoSound withTempo(const StereoSound& source, double speed, std::int64_t length);

}  // namespace danlu
