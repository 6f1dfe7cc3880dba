#pragma once

#include "models/diffusion/flow_objective.h"
#include "models/families/hunyuan/dit.h"

namespace danlu::hunyuan {

FlowLayout flowLayout(const DitConfig& config);

/// flowTrainingInputs for tensors that come from no dataset, as the benchmark's do.
TensorMap flowInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& noise_BCTHW,
                     const Tensor& sigmas_B, std::span<const Caption> captions, const Placement& placement);

}  // namespace danlu::hunyuan
