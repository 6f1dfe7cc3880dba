#pragma once

#include "models/api/family.h"
#include "models/api/video_model.h"

namespace danlu::krea2 {

// The values of `model.variant`. No tensor tells them apart.
inline constexpr const char* kRaw = "Raw";
inline constexpr const char* kTurbo = "Turbo";

/// From the makers' names to diffusers'.
const Renaming& diffusersNames();
/// The LoRA that undoes Turbo's distillation while it trains.
HubFiles turboHelper();

/// A part that the files lack is outlined as released. Throws InputError.
std::unique_ptr<VideoModel> open(const ModelFiles& files);

Specimens specimens(const SpecimenScale& scale);

}  // namespace danlu::krea2
