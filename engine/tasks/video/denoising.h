#pragma once

#include "models/api/video_model.h"
#include "tasks/generator.h"

namespace danlu {

/// What a sampler starts from, all on the host.
struct DenoisingInputs {
    Latents noise;
    std::vector<TensorMap> prompts;
    TensorMap negative;
    /// What VideoModel::encodeStart made of the start image, if there is one.
    TensorMap start;
};

/// Takes a prompt's decoded video, [3, T, H, W] in [-1, 1], on a rank's thread. Its sound is [2, samples], or
/// undefined for a model without sound.
using DeliverVideo = std::function<void(int prompt, const Tensor& video, const Tensor& sound)>;

/// Samples and decodes a video for each prompt. The groups of ranks that split a sequence share the prompts out.
void denoiseAll(const VideoModel& model, const VideoSampling& settings, const DenoisingInputs& inputs,
                at::ScalarType type, Rank& rank, Executor& executor, const Progress& progress,
                const DeliverVideo& deliver);

/// The sampling of one video on tensors without data, for the planner to measure. It leaves out the decoding.
GenerationOutline::Work imagineDenoising(const VideoModel& model, VideoSampling settings, const TensorMap& caption,
                                         bool hasStart, const Placement& placement);

}  // namespace danlu
