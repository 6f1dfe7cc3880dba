#pragma once

#include "models/api/family.h"
#include "models/api/video_model.h"

namespace danlu::wan {

inline constexpr const char* kFamily = "wan";

/// Throws InputError.
std::unique_ptr<VideoModel> open(const ModelFiles& files);

/// Without weights or a tokenizer.
std::unique_ptr<Model> outline(const Release& release, const ModelSource& source);

/// `diffusion_model.` and the makers' name for a module that diffusers has renamed.
std::string adapterName(const std::string& module);

}  // namespace danlu::wan
