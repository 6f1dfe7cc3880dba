#pragma once

#include <compare>
#include <cstdint>

#include "job/medium.h"

namespace danlu {

/// The sizes that a model accepts.
struct Geometry {
    int sideMultiple = 16;
    int frameStride = 4;  ///< Lengths are frameStride * n + 1.
    /// The model itself cuts other sides down to the multiple, so the sizes of a bucket table can stay as they are.
    bool trimsSides = false;
    Medium medium = Medium::Video;
};

/// The size at which an item trains. Only items of one bucket can share a micro-batch.
struct Bucket {
    int frames = 0;
    int height = 0;
    int width = 0;

    auto operator<=>(const Bucket&) const = default;
};

inline std::int64_t pixelsIn(const Bucket& bucket) {
    return std::int64_t{bucket.frames} * bucket.height * bucket.width;
}

/// A recording's length is counted in these, whatever the model's own rates.
inline constexpr int kVoiceFramesPerSecond = 50;

/// For a text of so many tokens or a recording of so many frames: {at least `length`, 1, 1}. There are four in each
/// doubling, so that samples of similar length share one.
Bucket bucketOfLength(int length);

/// A rectangle of a picture, in its pixels.
struct Crop {
    int left = 0;
    int top = 0;
    int width = 0;
    int height = 0;

    bool operator==(const Crop&) const = default;
};

/// The part of a picture that fills the bucket.
Crop centreCrop(int width, int height, const Bucket& bucket);

/// How many frames at `fps` fall within `seconds`; at least one.
int framesWithin(double seconds, double fps);

}  // namespace danlu
