#pragma once

#include "models/api/family.h"

namespace danlu::opensora {

Family family();

/// The names of the VAE's tensors in Stability's single files, which ComfyUI uses.
Renaming originalVaeNames();

}  // namespace danlu::opensora
