#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include "hardware/rates.h"

namespace danlu {

/// Times a layer whose matrix is `stored` in int8 or fp8, with activations in `type`. The kernels must have had their
/// check.
Rates::EightBit measureEightBitRates(c10::Device device, c10::ScalarType stored, c10::ScalarType type);

}  // namespace danlu
