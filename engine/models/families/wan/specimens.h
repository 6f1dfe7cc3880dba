#pragma once

#include "models/api/video_model.h"
#include "models/specimens/specimen.h"

namespace danlu::wan {

Specimens specimens(const SpecimenScale& scale);

/// By component: a Wan with two blocks, and three heads of the released width.
Json smallWanConfigs();

/// `configs` are by component. The tokenizer is written into `scratch`.
std::unique_ptr<VideoModel> openRandomWan(const std::string& variant, const Json& configs, const fs::path& scratch);

/// Writes the same model as a diffusers folder in bf16, one tensor at a time.
void writeRandomWan(const fs::path& folder, const Json& configs);

}  // namespace danlu::wan
