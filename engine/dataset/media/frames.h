#pragma once

#include <cstdint>
#include <vector>

namespace danlu {

/// Decoded pictures of one size, upright and in 8-bit sRGB.
struct Frames {
    int count = 0;
    int height = 0;
    int width = 0;
    double fps = 0;
    std::vector<std::uint8_t> rgb_THWC;
};

}  // namespace danlu
