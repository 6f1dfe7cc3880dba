#pragma once

#include "models/api/component.h"
#include "models/families/minimax/codec/configs.h"

// The video VAE never sees more than one tile of one chunk. That is part of the released model, so the tiles do not
// change with the memory that is free. Inputs and results are on the host, and have a batch of one.

namespace danlu::minimax {

/// For a length that the model accepts.
std::int64_t latentFramesFor(int frames);

/// From bytes to the encoder's moments.
Tensor encodeVideo(const VideoVaeConfig& config, const Component& encoder, const Tensor& pixels_BCTHW,
                   const Placement& placement);
/// From the VAE's own latents, which may be on the device, to a video in [-1, 1].
Tensor decodeVideo(const VideoVaeConfig& config, const Component& decoder, const Tensor& latents_BCTHW,
                   const Placement& placement);

}  // namespace danlu::minimax
