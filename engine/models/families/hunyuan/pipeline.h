#pragma once

#include "models/api/family.h"
#include "models/api/video_model.h"

namespace danlu::hunyuan {

// As in Family.
std::unique_ptr<VideoModel> open(const ModelFiles& files);
std::unique_ptr<Model> outline(const Release& release, const ModelSource& source);

}  // namespace danlu::hunyuan
