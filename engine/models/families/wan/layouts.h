#pragma once

#include "weights/renaming.h"

// The makers' names for what diffusers and transformers have renamed. ComfyUI uses them for the transformer and the
// VAE.

namespace danlu::wan {

Renaming originalTransformer();
Renaming originalTextEncoder();
Renaming originalImageEncoder();

}  // namespace danlu::wan
