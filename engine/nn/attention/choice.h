#pragma once

#include <span>

#include "base/message.h"
#include "nn/attention/kernels.h"
#include "nn/device.h"

namespace danlu {

/// One way to compute attention. Its backward takes what its own forward returned.
struct AttentionKernel {
    const char* name = nullptr;
    bool (*takes)(const AttentionInputs& inputs) = nullptr;
    std::vector<Tensor> (*forward)(const AttentionInputs& inputs) = nullptr;
    std::vector<Tensor> (*backward)(const AttentionInputs& inputs, const std::vector<Tensor>& results,
                                    const Tensor& gradient) = nullptr;
    /// Its log-sum-exp is padded to a multiple of this many queries.
    std::int64_t queryAlignment = 1;
    /// It is not worth using for fewer queries or keys.
    std::int64_t fewestTokens = 0;
    /// Some cards and libraries lack it, so a refusal to run is no fault.
    bool mayBeAbsent = false;
};

/// The kernels that a device may have, in the order in which they are tried until chooseAttentionKernels has run.
std::span<const AttentionKernel> attentionKernelsOf(at::Device device);
/// Matrix products and a softmax, a few queries at a time. It is slow, but takes any input.
AttentionKernel plainAttention();

/// The first kernel in the device's order that takes these inputs.
AttentionKernel attentionKernelFor(const AttentionInputs& inputs);
/// attentionBackward with a given kernel.
std::vector<Tensor> attentionBackward(const AttentionKernel& kernel, const AttentionInputs& inputs,
                                      const std::vector<Tensor>& results, const Tensor& gradient);

using Timer = std::function<double(at::Device device, const std::function<void()>& work)>;

/// For each type and head width, compares the candidates on the device with the CPU's kernel, drops those that differ,
/// and puts the others in order of speed. That order then holds for the device. Returns a warning if any was dropped.
std::optional<Message> chooseAttentionKernels(at::Device device, std::span<const AttentionKernel> candidates,
                                              const Timer& timer = secondsFor);

}  // namespace danlu
