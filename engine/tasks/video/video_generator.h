#pragma once

#include "tasks/generator.h"
#include "tasks/video/video_encodings.h"

namespace danlu {

/// Generates one video for each prompt, all from the same noise.
std::unique_ptr<Generator> makeVideoGenerator(const VideoModel& model, LazyVideoEncodings encodings);

/// Takes values in [-1, 1].
Frames toFrames(const Tensor& video_CTHW, double fps);
/// Takes [2, samples].
StereoSound toStereoSound(const Tensor& sound, int rate);

}  // namespace danlu
