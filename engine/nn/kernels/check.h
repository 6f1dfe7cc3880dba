#pragma once

#include "base/message.h"
#include "nn/kernels/task.h"

namespace danlu::kernels {

/// Compares each fused kernel on the device with its reference on the CPU. One that fails or differs gives way to the
/// reference on that device, and is named in the warning.
std::optional<Message> checkKernels(at::Device device);

/// A GPU uses no fused kernel before its check. Other devices are taken on trust.
bool awaitsCheck(at::Device device);
/// Makes any device await a check.
void distrust(at::Device device);
bool isTrusted(Kernel kernel, at::Device device);
/// The same for the device's own products of int8 or fp8 matrices, which are checked with the kernels.
bool trustsProductsOf(at::ScalarType type, at::Device device);

/// Rows of random numbers for a kernel to work on.
struct Trial {
    Kernel kernel = Kernel::LayerNorm;
    at::ScalarType type = at::kFloat;
    /// Samples, tokens, heads and width.
    Shape shape;
    /// Of RoPE's turns.
    std::int64_t period = 0;
    /// Whether the operands that may be absent are there.
    bool complete = true;
    /// As the layers call it: GELU works in place with a bias of the rows' type, and the others read columns of a
    /// wider matrix.
    bool sharesMemory = false;
    /// For the kernels of quantised matrices, which of their forms this is: a rotation, a type or a size of block.
    int form = 0;
};

inline constexpr int kKernelCount = static_cast<int>(Kernel::WidenGguf) + 1;

/// How many values of Trial::form a kernel has.
int formsOf(Kernel kernel);

/// The largest error of `candidate` on the device, in units of what the element type allows.
double errorOf(const Trial& trial, at::Device device, const std::function<Sums(const Task&)>& candidate);

}  // namespace danlu::kernels
