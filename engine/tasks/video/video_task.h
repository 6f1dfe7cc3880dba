#pragma once

#include "models/api/video_model.h"
#include "tasks/task.h"

namespace danlu {

/// Trains on clips and stills with captions, and generates by removing noise.
Task makeTask(const VideoModel& model);

}  // namespace danlu
