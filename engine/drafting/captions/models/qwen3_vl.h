#pragma once

#include "drafting/captions/models/vision_language_model.h"

namespace danlu::drafting::captions {

/// Qwen3-VL, from transformers' config.json. Throws InputError.
VisionLanguageDesign qwen3Vl(const Json& config);

}  // namespace danlu::drafting::captions
