#pragma once

#include "models/families/minimax/dit.h"

namespace danlu::minimax {

/// A LoRA file's tensors for the network's own layers. diffusers has queries, keys and values apart, and the halves of
/// SwiGLU in the other order. DiffSynth-Studio interleaves the heads, as the makers' shards do.
TensorMap asStackedAdapters(const DitConfig& config, TensorMap stored);

}  // namespace danlu::minimax
