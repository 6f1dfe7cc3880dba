#pragma once

#include "nn/unit.h"

// Products of two int8 matrices, or of two in fp8. `left` is [rows, depth] and `right` [outputs, depth], each with
// adjacent elements along the depth: cuBLAS takes fp8 in no other layout, and is slow with int8 in any other.

namespace danlu::kernels {

/// What cuBLAS asks of the depth and of the outputs, and of the bytes between rows.
inline constexpr std::int64_t kByteProductMultiple = 16;
/// `_int_mm` takes more than 16 rows, and some cards only multiples of this.
inline constexpr std::int64_t kByteProductRowMultiple = 32;

/// Whether the device has instructions for it.
bool hasProductsOf(at::ScalarType type, at::Device device, std::int64_t outputs);

/// [rows, outputs], in int32 or in a float type that is no coarser than `wanted`. A device that lacks such products, or
/// whose products failed their check, multiplies the same numbers as floats.
Tensor byteProduct(const Tensor& left, const Tensor& right, at::ScalarType wanted);
/// With the device's own instructions.
Tensor nativeByteProduct(const Tensor& left, const Tensor& right, at::ScalarType wanted);

}  // namespace danlu::kernels
