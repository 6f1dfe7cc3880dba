#pragma once

#include "models/api/video_model.h"
#include "models/families/opensora/dit.h"

namespace danlu::opensora {

struct Sampling {
    /// Their timesteps and held frames are the sampler's to set.
    Condition wanted;
    Condition unwanted;
    int steps = 0;
    double guidance = 1;
    /// Latents of the first frame, [1, C, 1, H, W], if it is given.
    Tensor start;
    /// Standard normal numbers of this shape for one purpose: "step.3". They may be on the host.
    std::function<Tensor(const std::string& name, const Shape& shape)> draw;
};

/// IDDPM's ancestral sampler, from noise to clean latents, [1, C, T, H, W] on the device.
Tensor sampleAncestrally(const Denoise& denoise, const Tensor& noise, const Sampling& sampling,
                         const Placement& placement);

}  // namespace danlu::opensora
