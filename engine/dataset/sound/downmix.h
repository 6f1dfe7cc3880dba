#pragma once

extern "C" {
#include <libavutil/channel_layout.h>
}

#include <array>
#include <vector>

namespace danlu {

/// Folds any channels to stereo. libswresample would agree on 5.1 and 7.1, but it lowers mono by 3 decibels, drops the
/// wide and height channels, and refuses ambisonics.
class Downmix {
public:
    explicit Downmix(const AVChannelLayout& stored);

    /// Both are interleaved.
    [[nodiscard]] std::vector<float> toStereo(std::vector<float> stored) const;

private:
    /// What each stored channel gives to the left and to the right.
    std::vector<std::array<float, 2>> m_shares;
};

}  // namespace danlu
