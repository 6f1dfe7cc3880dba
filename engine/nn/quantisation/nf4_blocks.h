#pragma once

#include "nn/quantisation/quantisation.h"

namespace danlu {

/// QLoRA's 4-bit codes, with an fp32 scale for each 64 columns, as bitsandbytes has them without its second
/// quantisation. A row that 64 does not divide has smaller blocks.
const Quantisation& nf4Blocks();

}  // namespace danlu
