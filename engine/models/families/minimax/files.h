#pragma once

#include "models/api/family.h"

namespace danlu::minimax {

/// The makers' name for the model that starts from text or from keyframes.
inline constexpr const char* kVariant = "FL2VA";
/// The same, where the user has to say in which order a file holds queries, keys and values.
inline constexpr const char* kStackedVariant = "FL2VA-ComfyUI";
inline constexpr const char* kInterleavedVariant = "FL2VA-MiniMax";

inline constexpr const char* kComfyRepository = "Comfy-Org/MiniMax-H3";

Family family();

}  // namespace danlu::minimax
