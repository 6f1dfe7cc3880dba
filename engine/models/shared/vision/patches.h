#pragma once

#include "dataset/media/frames.h"
#include "nn/placement.h"
#include "nn/unit.h"

// What the vision towers have in common.

namespace danlu {

/// Bytes that the frames must outlive.
Tensor picturesOf(const Frames& frames);

/// Bicubic and antialiased, as torchvision resizes bytes. Both are [T, 3, H, W].
Tensor resizedPictures(const Tensor& pictures_TCHW, std::int64_t height, std::int64_t width);

/// From bytes on the host to what a tower reads, from -1 to 1.
Tensor towerPixels(const Tensor& bytes, const Placement& placement);

/// A convolution whose stride is its kernel, as one product: [1, rows * columns, width], row by row.
Tensor embedPatches(const Tensor& pixels_CTHW, const Weights& convolution);

/// Joins each square of patches into one row of channels: [rows * columns / side^2, side^2 * width].
Tensor mergePatches(const Tensor& x_1LD, std::int64_t columns, std::int64_t side);

std::string repeatedToken(const std::string& token, std::int64_t count);

}  // namespace danlu
