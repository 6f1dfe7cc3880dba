#pragma once

#include <cmath>

#include "dataset/buckets/bucket.h"

namespace danlu {

/// The timestep shift for a picture of this size: a larger one needs more noise to hide as much. The line is Krea 2's,
/// whose logarithm rises from 0.5 at 256 tokens to 1.15 at 6400, with a token for 16 by 16 pixels.
inline double shiftForSize(const Bucket& size) {
    const double tokens = static_cast<double>(size.height) * size.width / 256;
    return std::exp(std::lerp(0.5, 1.15, (tokens - 256) / (6400 - 256)));
}

}  // namespace danlu
