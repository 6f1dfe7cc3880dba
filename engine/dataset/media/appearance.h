#pragma once

#include "dataset/media/ffmpeg.h"

namespace danlu {

/// How a player shows a stream's stored pictures.
struct Appearance {
    int width = 0;  ///< Upright, in square pixels.
    int height = 0;
    bool transposed = false;  ///< Applied before the flips.
    bool flippedAcross = false;
    bool flippedDown = false;
    bool hdr = false;
    bool interlaced = false;
    /// An ICC profile's bytes; empty for none.
    std::string profile;

    /// Turns pictures as EXIF's orientation tag says, unless they are turned already.
    void orient(long orientation);
};

/// For a picture that is upright and has square pixels.
Appearance appearanceOf(const AVFrame& picture);
Appearance appearanceOf(const AVStream& stream, const AVFrame& firstPicture);

}  // namespace danlu
