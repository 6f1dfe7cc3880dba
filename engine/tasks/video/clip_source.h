#pragma once

#include "tasks/sample_source.h"
#include "tasks/video/video_encodings.h"

namespace danlu {

/// Makes a sample of each window of a clip, and of each still.
std::unique_ptr<SampleSource> makeClipSource(const VideoModel& model, LazyVideoEncodings encodings);

}  // namespace danlu
