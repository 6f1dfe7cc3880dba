#pragma once

#include "models/families/wan/dit.h"
#include "models/shared/flow_matching.h"

// Flow matching: the network sees (1 - sigma) * latents + sigma * noise, and should answer noise - latents.

namespace danlu::wan {

/// ditInputs, and the "target". With `start.held_B`, also the "importance" of each token.
TensorMap flowInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& noise_BCTHW,
                     const Tensor& sigmas_B, std::span<const Tensor> texts, const Placement& placement,
                     const StartFrames& start = {});

/// flowLoss over the frames that are not held.
Unit flowLossWithHeldFrames();

}  // namespace danlu::wan
