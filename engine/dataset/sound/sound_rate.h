#pragma once

#include <cstdint>

#include "dataset/sound/sound.h"

// For playing. Models resample as their makers do.

namespace danlu {

Sound atRate(Sound sound, int rate);

/// The nearest value; what lies outside [-1, 1] is clipped.
std::int16_t asSixteenBits(float sample);

}  // namespace danlu
