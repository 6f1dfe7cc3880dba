#pragma once

#include "parallel/executor.h"
#include "prepare/encoding_cache.h"

namespace danlu {

/// Videos to generate, one for each prompt, all from the same noise.
struct Generation {
    SamplingSettings settings;
    at::ScalarType computeType = at::kFloat;
    Tensor noise;
    std::vector<TensorMap> prompts;
    TensorMap negative;
    Progress progress;
    /// Takes [3, T, H, W] in [-1, 1]. Called from a rank's thread.
    std::function<void(int prompt, const Tensor& video)> deliver;
    /// What Model::encodeStart made of the start image, if there is one.
    TensorMap start;
};

/// The nearest size at or below the wanted one that the model accepts. Only a video has one.
Bucket legalSize(const SamplingSettings& settings, const Geometry& geometry);

/// The settings' start image at the legal size, or nothing. Throws InputError if it is unreadable, or if the model
/// needs one and has none or the other way round.
std::optional<Frames> readStartImage(const SamplingSettings& settings, const VideoModel& model);

/// The noise of the settings' seed.
Tensor seededNoise(const VideoModel& model, const SamplingSettings& settings);

/// Shares the prompts out among the teams of ranks, under the executor's plan. A collective; changes no state.
void generate(const Generation& generation, const VideoModel& model, Executor& executor, const Rank& rank);

Frames toFrames(const Tensor& video_CTHW, double fps);

}  // namespace danlu
