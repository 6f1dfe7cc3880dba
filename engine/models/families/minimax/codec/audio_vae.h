#pragma once

#include "models/families/minimax/codec/configs.h"

// The VAE takes one channel, so left and right are a batch of two. It is in fp32, since it is audibly worse in bf16.

namespace danlu::minimax {

/// After Descript's audio codec. From "sound", [B, samples], to the means of the VAE's own "latents", [B, C, T].
Network audioEncoder(const AudioVaeConfig& config);
/// A BigVGAN, from the VAE's own "latents" to "sound" in [-1, 1].
Network audioDecoder(const AudioVaeConfig& config);

}  // namespace danlu::minimax
