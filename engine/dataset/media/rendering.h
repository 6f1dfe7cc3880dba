#pragma once

#include <cstdint>

namespace danlu {

/// What decoding makes of a file's pixels.
enum class Rendering : std::uint8_t {
    /// In sRGB, over white.
    Picture,
    /// As stored, over black: a mask is often painted in white on a transparent layer.
    Mask,
    /// White where it is opaque, and black where it is transparent.
    Opacity,
};

}  // namespace danlu
