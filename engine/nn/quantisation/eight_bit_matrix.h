#pragma once

#include "nn/unit.h"

namespace danlu {

/// Activations in int8 or fp8, with an fp32 scale for each row. On a GPU, `values` may have spare rows at its end.
struct EightBitRows {
    Tensor values;
    Tensor scales;
    /// In groups of so many columns, they were rotated before they were rounded.
    int group = 0;
};

/// The largest group of a rotation (weights/convrot.h) that the kernels take and that divides the width.
int rotationFor(std::int64_t width);

/// A frozen matrix whose products are computed in its own 8 bits. Each row of the input is rounded by itself, so the
/// result does not depend on how a plan divides tokens and samples.
struct EightBitMatrix {
    /// [outputs, inputs]
    Tensor values;
    /// A factor for each output, and for each input. Either may be undefined.
    Tensor outputScales;
    Tensor inputScales;
    /// The groups in which inputs are rotated before the product, and outputs after it.
    int inputGroup = 1;
    int outputGroup = 1;

    /// Whether devices take a matrix of this shape, and its transpose.
    [[nodiscard]] static bool suits(at::IntArrayRef shape);

    /// For the gradient of the input. It is a copy, since only one layout is fast.
    [[nodiscard]] EightBitMatrix transposed() const;
    [[nodiscard]] EightBitRows quantise(const Tensor& rows) const;
    /// `addend` may be undefined, a bias, or `output` itself.
    void multiply(const EightBitRows& input, const Tensor& addend, const Tensor& output) const;
};

}  // namespace danlu
