#pragma once

#include "nn/unit.h"

// A gain for each output of a linear layer, which multiplies it before the bias is added. Gains lie too near 1 for 16
// bits, so they are fp32 whatever the type of the rows.

namespace danlu {

/// Writes to `output`, which may be `ungained`. The bias may be undefined.
void applyGains(const Tensor& ungained, const Tensor& gains, const Tensor& bias, const Tensor& output);

Tensor gradientBeforeGains(const Tensor& gradient, const Tensor& gains);

/// Overwrites `ungained`.
Tensor gradientOfGains(const Tensor& gradient, const Tensor& gains, const Tensor& ungained);

}  // namespace danlu
