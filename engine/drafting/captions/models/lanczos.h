#pragma once

#include "nn/unit.h"

namespace danlu::drafting::captions {

/// As Pillow's LANCZOS resizes bytes, with the same rounding. Both are [T, 3, H, W].
Tensor lanczosResized(const Tensor& pictures_TCHW, std::int64_t height, std::int64_t width);

}  // namespace danlu::drafting::captions
