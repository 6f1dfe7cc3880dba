#pragma once

#include "models/api/family.h"

namespace danlu::wan {

// As PartIdentity::variant.
inline constexpr const char* kVae21 = "2.1-VAE";
inline constexpr const char* kVae22 = "2.2-VAE";
inline constexpr const char* kUmt5 = "umT5";
inline constexpr const char* kClipVision = "CLIP-ViT-H";

/// How Wan's four networks are recognised. Each identity's config is in diffusers' or transformers' form.
std::vector<PartKind> partKinds();

}  // namespace danlu::wan
