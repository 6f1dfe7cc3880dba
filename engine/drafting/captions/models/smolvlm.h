#pragma once

#include "drafting/captions/models/vision_language_model.h"

namespace danlu::drafting::captions {

/// SmolVLM2, from transformers' config.json. It sees a still as one square, as with `do_image_splitting=False`, since
/// each further tile would take a CPU as long again. Throws InputError.
VisionLanguageDesign smolVlm(const Json& config);

}  // namespace danlu::drafting::captions
