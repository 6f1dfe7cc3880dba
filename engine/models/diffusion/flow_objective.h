#pragma once

#include "models/diffusion/roles.h"
#include "models/shared/solvers.h"

// Flow matching: the network sees (1 - sigma) * latents + sigma * noise at the timestep 1000 * sigma, and should answer
// with the velocity, noise - latents.

namespace danlu {

/// What a codec made of the picture that a clip begins with has names that start like this.
inline constexpr std::string_view kStartPrefix = "start_";
/// That picture's latents, from which a held first frame is taken.
inline constexpr const char* kStartLatents = "start_latents";

/// What a network is told besides its latents and their timesteps. All tensors may be on the host.
struct FlowConditions {
    /// For each sample, what the text encoder made of its caption.
    std::vector<TensorMap> texts;
    /// The samples' tensors whose names have kStartPrefix, stacked.
    TensorMap start;
    /// 1 where a clip's first latent frame is free of noise, and otherwise 0. Undefined if the model never holds one.
    Tensor held_B;
    /// For a network that was distilled to imitate guidance. Training data shows the unguided distribution, which is
    /// what a scale of 1 asks for.
    double guidance = 1;
};

/// How one family's transformer takes latents and gives back a velocity.
struct FlowLayout {
    /// What the network reads. It must include the table "rotary", with a row for each token.
    std::function<TensorMap(const Tensor& latents_BCTHW, const Tensor& timesteps_B, const FlowConditions& conditions,
                            const Placement& placement)>
        inputs;
    /// Between latents and the patches of the network's "prediction", whose tokens go frame by frame.
    std::function<Tensor(const Tensor& latents_BCTHW)> toPatches;
    std::function<Tensor(const Tensor& patches_BND, at::IntArrayRef latentShape)> fromPatches;
};

struct FlowMatching {
    FlowLayout layout;
    Tensor (*solver)(const Velocity& velocity, const Tensor& noise, int steps, double shift) = sampleEuler;
    /// The network reads the guidance scale, so sampling has no pass with the negative prompt.
    bool isGuidanceDistilled = false;
    /// A start image is the first latent frame, which is kept free of noise and out of the loss.
    bool holdsFirstFrame = false;
    /// The lowest sigma that each expert but the last serves, from the highest.
    std::vector<double> expertBoundaries;
    /// The scale of classifier-free guidance while this expert runs.
    std::function<double(const VideoSampling& settings, int expert)> guidanceFor =
        [](const VideoSampling& settings, int /*expert*/) { return settings.guidance; };
};

std::unique_ptr<const Objective> makeFlowObjective(FlowMatching flow);

/// The layout's inputs for the noisy latents, and the "target". With `conditions.held_B`, also the "importance" of each
/// token.
TensorMap flowTrainingInputs(const FlowLayout& layout, const Tensor& latents_BCTHW, const Tensor& noise_BCTHW,
                             const Tensor& sigmas_B, const FlowConditions& conditions, const Placement& placement);

}  // namespace danlu
