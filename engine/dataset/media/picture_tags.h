#pragma once

#include <string_view>

#include "dataset/media/appearance.h"

namespace danlu {

/// Adds what FFmpeg 5.1 passes over in a picture's file: the orientation of PNG, TIFF and WebP, and WebP's profile.
void applyPictureTags(std::string_view file, Appearance& look);

}  // namespace danlu
