#include "nn/attention_kernels.h"

#include <ATen/cuda/CUDAContextLight.h>

#include "nn/shape_kernels.h"

// The kernels are called directly, not through scaled_dot_product_attention, because selective checkpointing has to
// hold their results between forward and backward.

namespace danlu {
namespace {

enum class AttentionKernel : std::uint8_t { ShapeOnly, Cpu, Flash, MemoryEfficient };

AttentionKernel chooseKernel(const AttentionInputs& inputs) {
    const Tensor& query = inputs.query;
    if (query.is_meta()) return AttentionKernel::ShapeOnly;
    if (!query.is_cuda()) return AttentionKernel::Cpu;
    // Flash needs Ampere and 16-bit inputs, takes no bias, and on consumer cards has no backward for wider heads.
    const bool flash = at::cuda::getDeviceProperties(query.device().index())->major >= 8 &&
                       query.scalar_type() != at::kFloat && !inputs.bias.defined() && query.size(3) <= 192;
    return flash ? AttentionKernel::Flash : AttentionKernel::MemoryEfficient;
}

std::optional<Tensor> expandedBias(const AttentionInputs& inputs) {
    if (!inputs.bias.defined()) return std::nullopt;
    return inputs.bias.expand({-1, inputs.query.size(1), inputs.query.size(2), -1});
}

/// The kernels return token-major tensors, seen head-major.
Tensor emptyLikeKernelOutput(const Tensor& x) {
    return at::empty({x.size(0), x.size(2), x.size(1), x.size(3)}, x.options()).transpose(1, 2);
}

}  // namespace

std::vector<Tensor> attentionForward(const AttentionInputs& inputs) {
    const auto& [query, key, value, bias, causal] = inputs;
    const auto firstTwo = [](const auto& results) { return std::vector{std::get<0>(results), std::get<1>(results)}; };
    switch (chooseKernel(inputs)) {
        case AttentionKernel::Cpu:
            return firstTwo(at::_scaled_dot_product_flash_attention_for_cpu(
                query, key, value, 0, causal, bias.defined() ? std::optional(bias) : std::nullopt));
        case AttentionKernel::Flash:
            return firstTwo(at::_scaled_dot_product_flash_attention(query, key, value, 0, causal));
        case AttentionKernel::MemoryEfficient:
            return firstTwo(
                at::_scaled_dot_product_efficient_attention(query, key, value, expandedBias(inputs), true, 0, causal));
        case AttentionKernel::ShapeOnly:
            break;
    }
    // This call and its like in backward only let a count of operations see the work.
    installShapeKernels();
    std::ignore = at::_scaled_dot_product_flash_attention_for_cpu(query, key, value);
    return {emptyLikeKernelOutput(query), at::empty(query.sizes().slice(0, 3), query.options().dtype(at::kFloat))};
}

std::vector<Tensor> attentionBackward(const AttentionInputs& inputs, const std::vector<Tensor>& results,
                                      const Tensor& gradient) {
    const auto& [query, key, value, bias, causal] = inputs;
    const Tensor& output = results[0];
    const Tensor& logSumExp = results[1];
    const auto firstThree = [](const auto& gradients) {
        return std::vector{std::get<0>(gradients), std::get<1>(gradients), std::get<2>(gradients)};
    };
    // The CUDA kernels take the state of their dropout generator, and ignore its value when there is no dropout.
    switch (chooseKernel(inputs)) {
        case AttentionKernel::Cpu:
            return firstThree(at::_scaled_dot_product_flash_attention_for_cpu_backward(
                gradient, query, key, value, output, logSumExp, 0, causal,
                bias.defined() ? std::optional(bias) : std::nullopt));
        case AttentionKernel::Flash: {
            const Tensor unused = at::empty({2}, query.options().dtype(at::kUInt64));
            return firstThree(at::_scaled_dot_product_flash_attention_backward(gradient, query, key, value, output,
                                                                               logSumExp, {}, {}, query.size(2),
                                                                               key.size(2), 0, causal, unused, unused));
        }
        case AttentionKernel::MemoryEfficient: {
            const Tensor unused = at::empty({}, at::kLong);
            return firstThree(at::_scaled_dot_product_efficient_attention_backward(
                gradient, query, key, value, expandedBias(inputs).value_or(Tensor()), output, logSumExp, unused, unused,
                0, {true, true, true, false}, causal));
        }
        case AttentionKernel::ShapeOnly:
            break;
    }
    std::ignore = at::_scaled_dot_product_flash_attention_for_cpu_backward(gradient, query, key, value, output,
                                                                           logSumExp, 0, causal);
    // Both CUDA kernels sum a 16-bit query's gradient in an fp32 buffer, which the plan must leave room for.
    const Tensor workspace = query.scalar_type() == at::kFloat ? Tensor() : at::empty_like(query, at::kFloat);
    return {emptyLikeKernelOutput(query), emptyLikeKernelOutput(key), emptyLikeKernelOutput(value)};
}

}  // namespace danlu
