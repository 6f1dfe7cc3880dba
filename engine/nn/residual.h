#pragma once

#include "nn/linear.h"

// Gates are fp32 and of shape [B, 1, D], or [B, segments, D] for tokens that come in `segments` of these lengths.
// The sum is made in fp32 and has the type of `x`.

namespace danlu {

/// x + gate * y
Tensor addGated(const Tensor& x_BND, const Tensor& y_BND, const Tensor& gate, const Shape& segments = {});

/// x + gate * layer(input). As the last operation of a unit, recomputation skips it unless the gate is trained.
Tensor closeWithGatedProduct(const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate, const Linear& layer,
                             const Pass& pass);

/// x + gate * contract(gelu(expand(input))), in chunks of tokens so that the wide activation is never whole.
///
/// Call it only as the last operation of a unit: backward does not read the result, so recomputation skips it.
Tensor closeWithFeedForward(const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate, const Linear& expand,
                            const Linear& contract, const Pass& pass);
/// The same with SwiGLU in the place of GELU. The first half of what `expand` gives is its gate.
Tensor closeWithSwiGluFeedForward(const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate,
                                  const Shape& segments, const Linear& expand, const Linear& contract,
                                  const Pass& pass);

}  // namespace danlu
