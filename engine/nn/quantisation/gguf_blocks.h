#pragma once

#include "nn/quantisation/quantisation.h"

namespace danlu {

/// The blocks of a GGUF file, with a form for each type. What such a file holds as floats stays dense, and the matrices
/// of other files become Q8_0.
const Quantisation& ggufBlocks();

}  // namespace danlu
