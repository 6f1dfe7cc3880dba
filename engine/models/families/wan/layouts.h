#pragma once

#include "weights/renaming.h"

// The makers' names for what diffusers and transformers have renamed. ComfyUI uses them for the transformer and the
// VAE.

namespace danlu::wan {

Renaming originalTransformer();
/// Wan 2.1's VAE numbers its layers through; 2.2's has them in levels.
Renaming originalVae(bool inLevels);
Renaming originalTextEncoder();
Renaming originalImageEncoder();

}  // namespace danlu::wan
