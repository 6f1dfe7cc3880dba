#pragma once

#include "models/api/family.h"

namespace danlu::hunyuan {

inline constexpr const char* kHunyuanVideo = "HunyuanVideo";
/// The same network, distilled to sample in six steps.
inline constexpr const char* kFastHunyuan = "FastHunyuan";

// The released encoders' config.json, as far as it differs from transformers' defaults.
Json releasedLlama();
Json releasedClip();

Family family();

}  // namespace danlu::hunyuan
