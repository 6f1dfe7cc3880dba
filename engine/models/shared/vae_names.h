#pragma once

#include "weights/renaming.h"

namespace danlu {

/// From diffusers' names for a VAE of four levels to Stable Diffusion's, which ComfyUI gives to other VAEs too.
Renaming stableDiffusionVaeNames(const std::string& layout);

}  // namespace danlu
