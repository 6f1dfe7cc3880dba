#pragma once

#include "nn/unit.h"

namespace danlu {

/// Teaches the meta device the operations that only Python's PyTorch knows there. Each allocates what its CUDA kernel
/// returns. Later calls do nothing.
void installShapeKernels();

/// The operations of all convolutions that this thread has run on the meta device.
double imaginedConvolutionFlops();
/// For a codec that runs one tile in the place of many, or whose work does not lie in convolutions.
void addImaginedConvolutionFlops(double flops);

/// On the meta device, stands for a tensor in RAM: it has the shape, but takes none of the device's memory.
inline Tensor standIn(at::IntArrayRef shape, at::ScalarType type) {
    return at::empty({}, at::dtype(type).device(at::kMeta)).expand(shape);
}

}  // namespace danlu
