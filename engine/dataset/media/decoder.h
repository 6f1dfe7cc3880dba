#pragma once

#include "dataset/media/container.h"

namespace danlu {

/// A picture and its time stamp.
struct TimedPicture {
    ffmpeg::Picture picture;
    double seconds = 0;
};

/// Hasty decoding takes several threads and leaves the edges of blocks unsmoothed. It is for pictures that are only
/// looked at in miniature.
enum class Decoding : std::uint8_t { Exact, Hasty };

/// Turns a container's packets into pictures, in the order shown. Failures throw InputError.
class Decoder {
public:
    explicit Decoder(Container& container, Decoding decoding = Decoding::Exact);

    /// Holds no picture at the end.
    TimedPicture next();
    /// Skips ahead to some picture at or before this time stamp, or returns false.
    bool seek(double seconds);

private:
    void feed();

    Container* m_container;
    ffmpeg::Codec m_codec;
    double m_lastSeconds = 0;
    double m_lastStep = 0;
};

}  // namespace danlu
