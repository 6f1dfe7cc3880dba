#pragma once

#include "models/api/model_files.h"
#include "models/diffusion/roles.h"
#include "models/families/wan/variant.h"

namespace danlu::wan {

/// The VAE, and CLIP where the model has it. A clip becomes "latents", and for image-to-video also kStartLatents and
/// kStartFeatures of its first frame.
std::unique_ptr<const LatentCodec> makeCodec(const PipelineConfig& config, const ModelFiles& files);

}  // namespace danlu::wan
