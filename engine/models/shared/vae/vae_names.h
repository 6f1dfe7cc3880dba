#pragma once

#include "weights/renaming.h"

namespace danlu {

/// From diffusers' names for a VAE of four levels to Stable Diffusion's, which ComfyUI gives to other VAEs too.
Renaming stableDiffusionVaeNames(const std::string& layout);

/// From diffusers' names for Wan's VAE to its makers'.
/// Wan 2.1's VAE numbers its layers through; 2.2's has them in levels.
Renaming originalWanVaeNames(bool inLevels);

}  // namespace danlu
