#pragma once

#include "models/api/model_files.h"
#include "models/api/video_model.h"

namespace danlu::opensora {

/// Throws InputError if the parts do not fit together.
std::unique_ptr<VideoModel> open(const ModelFiles& files);

/// The released model, without weights.
std::unique_ptr<Model> outline();

}  // namespace danlu::opensora
