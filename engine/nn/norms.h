#pragma once

#include "nn/unit.h"

// All compute in fp32 over the last dimension, return the input's type, and keep only the input for backward. An
// operation of nn/ that reads the result does not keep that either, but has it computed again.

namespace danlu {

/// `gain` and `shift` are fp32 and broadcast, so they may be weights or a per-sample modulation.
Tensor layerNorm(const Tensor& x, const Tensor& gain, const Tensor& shift, double epsilon);

/// Where a residual branch leaves the stream.
struct Branch {
    Tensor normed;
    /// The norm's input. If the network goes on with this, the norm's backward adds the two gradients in passing.
    Tensor stream;
};

Branch branchWithLayerNorm(const Tensor& x, const Tensor& gain, const Tensor& shift, double epsilon);

Tensor rmsNorm(const Tensor& x, const Tensor& gain, double epsilon);

/// `shift`, if defined, is added to the result. If the tokens come in `segments` of these lengths, the gain and the
/// shift are [B, segments, D].
Branch branchWithRmsNorm(const Tensor& x, const Tensor& gain, double epsilon, const Tensor& shift = {},
                         const Shape& segments = {});

/// residual + rmsNorm(x). Without `computes` the result serves only to be differentiated, as at the end of a unit that
/// is recomputed.
Tensor addRmsNorm(const Tensor& residual, const Tensor& x, const Tensor& gain, double epsilon, bool computes = true);

/// The RMS norm of each head, or of all heads together if `gain` is that wide; then RoPE, if there is a `table`, as
/// rotate applies it.
Tensor rmsNormOfHeads(const Tensor& x_BNHD, const Tensor& gain, double epsilon, const Tensor& table = {});
/// The RMS norm of each head, and then RoPE on its leading channels: each in their first half turns with its like in
/// the second. The table holds cosines and then sines, [B, N, 1, 2, half].
Tensor rmsNormOfHeadsInHalves(const Tensor& x_BNHD, const Tensor& gain, double epsilon, const Tensor& table);

}  // namespace danlu
