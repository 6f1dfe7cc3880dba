#pragma once

#include "models/api/model_files.h"
#include "models/api/video_model.h"
#include "models/specimens/specimen.h"

namespace danlu::minimax {

/// The transformer's weights must read as stacked. Without parts, it is an outline. Throws InputError.
std::unique_ptr<VideoModel> open(const ModelFiles& files);

Specimens specimens(const SpecimenScale& scale);

}  // namespace danlu::minimax
