#pragma once

#include "nn/linear.h"

namespace danlu {

/// silu(gate(x)) * up(x), with one product for both layers. A linear layer that reads the result does not keep it.
Tensor swiGlu(const Tensor& x, const Linear& gate, const Linear& up);

/// x * sigmoid(gate), which is not kept either.
Tensor sigmoidGated(const Tensor& x, const Tensor& gate);

}  // namespace danlu
