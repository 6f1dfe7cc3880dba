#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace danlu {

/// The sizes that a model accepts.
struct Geometry {
    int sideMultiple = 16;
    int frameStride = 4;  ///< Lengths are frameStride * n + shortestClip, or the 1 frame of a still.
    /// The model itself cuts other sides down to the multiple, so the sizes of a bucket table can stay as they are.
    bool trimsSides = false;
    int shortestClip = 1;
    /// For a model with sound, the frames a second at which its pictures keep in step with that. Otherwise 0.
    double fpsWithSound = 0;

    [[nodiscard]] bool hasSound() const { return fpsWithSound > 0; }
    /// The greatest length that it accepts, up to `frames`.
    [[nodiscard]] int lengthWithin(int frames) const {
        return frames < shortestClip ? 1 : (frames - shortestClip) / frameStride * frameStride + shortestClip;
    }
};

/// The size at which an item trains. Only items of one bucket can share a micro-batch.
struct Bucket {
    int frames = 0;
    int height = 0;
    int width = 0;

    /// For a text of so many tokens, or a recording of so many frames.
    static constexpr Bucket sequence(int length) { return {length, 1, 1}; }

    /// The tokens of a text, or the frames of a recording or a clip.
    [[nodiscard]] int length() const { return frames; }
    /// The positions that a sample fills: a clip's pixels, or a sequence's length. Memory and time grow with it, so it
    /// orders the buckets of one medium and sizes their batches.
    [[nodiscard]] std::int64_t cost() const { return std::int64_t{frames} * height * width; }

    auto operator<=>(const Bucket&) const = default;
};

/// For a bucket of pictures.
inline std::int64_t pixelsIn(const Bucket& bucket) {
    return std::int64_t{bucket.frames} * bucket.height * bucket.width;
}

/// Width, height and frames, as in "832x480x81".
std::string nameOf(const Bucket& bucket);

/// A recording's length is counted in these, whatever the model's own rates.
inline constexpr int kVoiceFramesPerSecond = 50;

/// The bucket of a sequence, rounded up. There are four in each doubling, so that samples of similar length share one.
Bucket bucketOfLength(int length);

/// A rectangle of a picture, in its pixels.
struct Crop {
    int left = 0;
    int top = 0;
    int width = 0;
    int height = 0;

    auto operator<=>(const Crop&) const = default;
};

/// The part of a picture that fills the bucket: its middle, or that of `region`.
Crop centreCrop(int width, int height, const Bucket& bucket, const std::optional<Crop>& region = {});

/// How many frames at `fps` fall within `seconds`; at least one.
int framesWithin(double seconds, double fps);

}  // namespace danlu
