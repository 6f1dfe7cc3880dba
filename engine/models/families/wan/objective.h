#pragma once

#include "models/diffusion/flow_objective.h"
#include "models/families/wan/dit/dit.h"
#include "models/shared/flow_matching.h"

namespace danlu::wan {

/// CLIP's view of the picture that a clip begins with.
inline constexpr const char* kStartFeatures = "start_features";

FlowLayout flowLayout(const DitConfig& config);

/// flowTrainingInputs for tensors that come from no dataset, as the self-test's do.
TensorMap flowInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& noise_BCTHW,
                     const Tensor& sigmas_B, std::span<const Tensor> texts, const Placement& placement,
                     const StartFrames& start = {});

}  // namespace danlu::wan
