#pragma once

#include "dataset/media/frame_reader.h"
#include "dataset/tracks.h"

namespace danlu {

/// The mask of the frames that a FrameReader gives for the same arguments. Failures throw InputError.
class MaskReader {
public:
    MaskReader(const MaskTrack& mask, const Bucket& bucket, double fps, double startSeconds,
               const std::optional<Crop>& region = {});

    /// One byte for each pixel of that frame, from 0 for black to 255 for white. It lasts until the next call.
    const std::vector<std::uint8_t>& levelsAt(int index);

private:
    bool m_moves;
    FrameReader m_reader;
    std::vector<std::uint8_t> m_levels_HW;
};

/// Levels as the pixels of a grey picture.
std::vector<std::uint8_t> asGreyPixels(const std::vector<std::uint8_t>& levels);

}  // namespace danlu
