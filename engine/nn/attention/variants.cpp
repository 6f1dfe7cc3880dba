// The kernels are called directly, not through scaled_dot_product_attention, because selective checkpointing has to
// hold their results between forward and backward. Those for CUDA take the state of their dropout generator, and ignore
// its value when there is no dropout.

#include "nn/attention/choice.h"
#include "nn/shape_kernels.h"

namespace danlu {
namespace {

using Tensors = std::vector<Tensor>;

Tensors firstTwo(const auto& results) {
    return {std::get<0>(results), std::get<1>(results)};
}

Tensors firstThree(const auto& gradients) {
    return {std::get<0>(gradients), std::get<1>(gradients), std::get<2>(gradients)};
}

std::optional<Tensor> biasOf(const AttentionInputs& inputs) {
    return inputs.bias.defined() ? std::optional(inputs.bias) : std::nullopt;
}

std::optional<Tensor> expandedBias(const AttentionInputs& inputs) {
    if (!inputs.bias.defined()) return std::nullopt;
    return inputs.bias.expand({-1, inputs.query.size(1), inputs.query.size(2), -1});
}

/// The kernels return token-major tensors, seen head-major.
Tensor emptyLikeKernelOutput(const Tensor& x) {
    return at::empty({x.size(0), x.size(2), x.size(1), x.size(3)}, x.options()).transpose(1, 2);
}

Tensor emptyLogSumExp(const Tensor& query) {
    return at::empty(query.sizes().slice(0, 3), query.options().dtype(at::kFloat));
}

bool takesAnything(const AttentionInputs& /*inputs*/) {
    return true;
}

Tensors cpuForward(const AttentionInputs& in) {
    return firstTwo(
        at::_scaled_dot_product_flash_attention_for_cpu(in.query, in.key, in.value, 0, in.causal, biasOf(in)));
}

Tensors cpuBackward(const AttentionInputs& in, const Tensors& results, const Tensor& gradient) {
    return firstThree(at::_scaled_dot_product_flash_attention_for_cpu_backward(
        gradient, in.query, in.key, in.value, results[0], results[1], 0, in.causal, biasOf(in)));
}

/// Flash needs Ampere and 16-bit inputs, takes no bias, and on consumer cards has no backward for wider heads.
bool flashTakes(const AttentionInputs& in) {
    return computeCapabilityOf(in.query.device()) >= 80 && in.query.scalar_type() != at::kFloat && !in.bias.defined() &&
           in.query.size(3) % 8 == 0 && in.query.size(3) <= 192;
}

Tensors flashForward(const AttentionInputs& in) {
    return firstTwo(at::_scaled_dot_product_flash_attention(in.query, in.key, in.value, 0, in.causal));
}

Tensors flashBackward(const AttentionInputs& in, const Tensors& results, const Tensor& gradient) {
    const Tensor unused = at::empty({2}, in.query.options().dtype(at::kUInt64));
    return firstThree(at::_scaled_dot_product_flash_attention_backward(gradient, in.query, in.key, in.value, results[0],
                                                                       results[1], {}, {}, in.query.size(2),
                                                                       in.key.size(2), 0, in.causal, unused, unused));
}

bool efficientTakes(const AttentionInputs& in) {
    constexpr std::int64_t kAlignedBytes = 16;
    return in.query.size(3) * in.query.element_size() % kAlignedBytes == 0 &&
           (in.query.scalar_type() != at::kBFloat16 || computeCapabilityOf(in.query.device()) >= 80);
}

Tensors efficientForward(const AttentionInputs& in) {
    return firstTwo(
        at::_scaled_dot_product_efficient_attention(in.query, in.key, in.value, expandedBias(in), true, 0, in.causal));
}

Tensors efficientBackward(const AttentionInputs& in, const Tensors& results, const Tensor& gradient) {
    const Tensor unused = at::empty({}, at::kLong);
    return firstThree(at::_scaled_dot_product_efficient_attention_backward(
        gradient, in.query, in.key, in.value, expandedBias(in).value_or(Tensor()), results[0], results[1], unused,
        unused, 0, {true, true, true, false}, in.causal));
}

/// Only the video models' self-attention. Before 9.15.1, cuDNN has a fault at lengths that are no multiple of 128, and
/// a fault on the device may leave it unusable, so those versions are not even tried.
bool cudnnTakes(const AttentionInputs& in) {
    return flashTakes(in) && !in.causal && in.query.size(3) == 128 && at::Context::versionRuntimeCuDNN() >= 91501;
}

Tensors cudnnForward(const AttentionInputs& in) {
    return firstTwo(at::_scaled_dot_product_cudnn_attention(in.query, in.key, in.value, std::nullopt, true));
}

Tensors cudnnBackward(const AttentionInputs& in, const Tensors& results, const Tensor& gradient) {
    const Tensor unused = at::empty({}, in.query.options().dtype(at::kLong));
    return firstThree(at::_scaled_dot_product_cudnn_attention_backward(gradient, in.query, in.key, in.value, results[0],
                                                                       results[1], unused, unused, {}, {}, {},
                                                                       in.query.size(2), in.key.size(2), 0, false));
}

/// Calls `work` with the fp32 logits of some of the queries at a time.
void forEachLogits(const AttentionInputs& in,
                   const std::function<void(std::int64_t first, std::int64_t count, const Tensor& logits)>& work) {
    constexpr std::int64_t kLogitsAtOnce = std::int64_t{1} << 24;
    const std::int64_t queries = in.query.size(2);
    const std::int64_t stride = std::max<std::int64_t>(1, kLogitsAtOnce / (in.key.numel() / in.key.size(3)));
    const Tensor keys = in.key.to(at::kFloat).mT() / std::sqrt(static_cast<double>(in.key.size(3)));
    for (std::int64_t first = 0; first < queries; first += stride) {
        const std::int64_t count = std::min(stride, queries - first);
        const Tensor logits = in.query.narrow(2, first, count).to(at::kFloat).matmul(keys);
        if (in.bias.defined()) logits.add_(expandedBias(in)->narrow(2, first, count));
        if (in.causal) {
            logits.add_(logits.new_full({count, queries}, -std::numeric_limits<float>::infinity()).triu_(first + 1));
        }
        work(first, count, logits);
    }
}

Tensors plainForward(const AttentionInputs& in) {
    const Tensor output = emptyLikeKernelOutput(in.query);
    const Tensor logSumExp = emptyLogSumExp(in.query);
    const Tensor values = in.value.to(at::kFloat);
    forEachLogits(in, [&](std::int64_t first, std::int64_t count, const Tensor& logits) {
        logSumExp.narrow(2, first, count).copy_(logits.logsumexp(3));
        output.narrow(2, first, count).copy_(logits.softmax(3).matmul(values));
    });
    return {output, logSumExp};
}

Tensors plainBackward(const AttentionInputs& in, const Tensors& /*results*/, const Tensor& gradient) {
    const Tensor keys = in.key.to(at::kFloat);
    const Tensor values = in.value.to(at::kFloat);
    const Tensor ofQueries = emptyLikeKernelOutput(in.query);
    const Tensor ofKeys = emptyLikeKernelOutput(keys).zero_();
    const Tensor ofValues = emptyLikeKernelOutput(values).zero_();
    forEachLogits(in, [&](std::int64_t first, std::int64_t count, const Tensor& logits) {
        const Tensor shares = logits.softmax(3);
        const Tensor upstream = gradient.narrow(2, first, count).to(at::kFloat);
        ofValues.add_(shares.mT().matmul(upstream));
        const Tensor slopes = upstream.matmul(values.mT()).mul_(shares);
        slopes.addcmul_(shares, slopes.sum(3, /*keepdim=*/true), -1).div_(std::sqrt(static_cast<double>(keys.size(3))));
        ofQueries.narrow(2, first, count).copy_(slopes.matmul(keys));
        ofKeys.add_(slopes.mT().matmul(in.query.narrow(2, first, count).to(at::kFloat)));
    });
    return {ofQueries, ofKeys.to(in.key.scalar_type()), ofValues.to(in.value.scalar_type())};
}

Tensors imaginedForward(const AttentionInputs& in) {
    // This call and its like in backward only let a count of operations see the work.
    installShapeKernels();
    std::ignore = at::_scaled_dot_product_flash_attention_for_cpu(in.query, in.key, in.value);
    return {emptyLikeKernelOutput(in.query), emptyLogSumExp(in.query)};
}

/// The fp32 numbers in which a backward kernel sums its gradients.
std::int64_t workspaceOf(const AttentionInputs& in) {
    const bool isHalf = in.query.scalar_type() != at::kFloat;
    const int capability = computeCapabilityOf(in.query.device());
    if (capability == 0) return isHalf ? in.query.numel() : 0;
    // In whole tiles, which for a few frames' temporal attention are ten times the tensor.
    const auto inTiles = [&](const Tensor& x) {
        const std::int64_t columns = flashTakes(in) ? 32 : 64;
        return x.size(0) * x.size(1) * ((x.size(2) + 127) / 128 * 128) *
               ((x.size(3) + columns - 1) / columns * columns);
    };
    return inTiles(in.query) + (isHalf && capability < 80 ? 2 * inTiles(in.key) : 0);
}

Tensors imaginedBackward(const AttentionInputs& in, const Tensors& results, const Tensor& gradient) {
    std::ignore = at::_scaled_dot_product_flash_attention_for_cpu_backward(gradient, in.query, in.key, in.value,
                                                                           results[0], results[1], 0, in.causal);
    const Tensor workspace = at::empty({workspaceOf(in)}, in.query.options().dtype(at::kFloat));
    return {emptyLikeKernelOutput(in.query), emptyLikeKernelOutput(in.key), emptyLikeKernelOutput(in.value)};
}

}  // namespace

std::span<const AttentionKernel> attentionKernelsOf(at::Device device) {
    static constexpr std::array kOnCpu{AttentionKernel{"cpu", takesAnything, cpuForward, cpuBackward}};
    static constexpr std::array kImagined{
        AttentionKernel{"imagined", takesAnything, imaginedForward, imaginedBackward}};
    // The second takes all that cuDNN does, so only a timing brings cuDNN into use. cuDNN builds a graph for each new
    // length, which short sequences do not repay.
    static constexpr std::array kOnCuda{
        AttentionKernel{"flash", flashTakes, flashForward, flashBackward},
        AttentionKernel{"memory_efficient", efficientTakes, efficientForward, efficientBackward, 32},
        AttentionKernel{"cudnn", cudnnTakes, cudnnForward, cudnnBackward, 1, 4096, true}};
    if (device.is_cuda()) return kOnCuda;
    return device.is_meta() ? kImagined : kOnCpu;
}

AttentionKernel plainAttention() {
    return {"plain", takesAnything, plainForward, plainBackward};
}

}  // namespace danlu
