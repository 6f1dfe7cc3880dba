#pragma once

#include "models/api/family.h"
#include "models/api/video_model.h"

namespace danlu::zimage {

// The values of `model.variant`. No tensor tells them apart.
inline constexpr const char* kBase = "Z-Image";
inline constexpr const char* kTurbo = "Z-Image-Turbo";

/// The config of FLUX.1's VAE, which Z-Image uses.
Json releasedVae();
/// The LoRA that undoes Turbo's distillation while it trains.
HubFiles turboHelper();

/// A part that the files lack is outlined as released. Throws InputError.
std::unique_ptr<VideoModel> open(const ModelFiles& files);

Specimens specimens(const SpecimenScale& scale);

}  // namespace danlu::zimage
