// What the fused kernels are checked against, and what takes the place of one that fails.

#include "nn/kernels/arithmetic.h"
#include "nn/kernels/task.h"
#include "weights/convrot.h"
#include "weights/gguf/gguf.h"

namespace danlu::kernels {
namespace {

/// The outputs, and then the terms of the sums.
using Terms = std::array<Tensor, kMostOutputs + kMostSums>;

Tensor plusOptional(const Tensor& x, const Tensor& optional) {
    return optional.defined() ? x + optional : x;
}

Tensor turnedBy(const Tensor& x, const Tensor& turns, std::int64_t half, bool backwards) {
    if (!turns.defined()) return x;
    if (half > 1) {
        const auto halfOf = [&](const Tensor& rows, std::int64_t index) { return rows.narrow(-1, index * half, half); };
        const Tensor sines = backwards ? -halfOf(turns, 1) : halfOf(turns, 1);
        return at::cat({halfOf(x, 0) * halfOf(turns, 0) - halfOf(x, 1) * sines,
                        halfOf(x, 1) * halfOf(turns, 0) + halfOf(x, 0) * sines, x.slice(-1, 2 * half)},
                       -1);
    }
    const auto pairs = [&](const Tensor& rows) {
        return at::view_as_complex(rows.clone(at::MemoryFormat::Contiguous).unflatten(-1, {-1, turns.size(-1) / 2, 2}));
    };
    return at::view_as_real(pairs(x) * (backwards ? pairs(turns).conj() : pairs(turns))).flatten(-3);
}

Tensor timesOptional(const Tensor& x, const Tensor& optional) {
    return optional.defined() ? x * optional : x;
}

Terms quantisedTerms(const Tensor& rows, at::ScalarType type) {
    const double limit = type == at::kChar ? 127 : 448;
    const Tensor scales = rows.abs().amax(-1, /*keepdim=*/true).clamp_min_(1e-30) / limit;
    const Tensor values = (rows / scales).clamp_(-limit, limit);
    return {type == at::kChar ? values.round_() : values, scales};
}

Tensor nf4Values(const Tensor& pairs, const Tensor& scales, int block) {
    const Tensor levels = at::tensor(at::ArrayRef<float>(Nf4Levels().values)).to(pairs.device());
    const Tensor codes = at::stack({(pairs / 16).floor_(), pairs.remainder(16)}, -1).to(at::kInt);
    const Tensor values = levels.index_select(0, codes.flatten()).view({-1, block}) * scales.reshape({-1, 1});
    return values.view(codes.sizes()).flatten(-2);
}

/// By way of the CPU, since ATen would take dozens of operations for each type.
Tensor ggufValues(const Tensor& bytes, gguf::Type type) {
    Shape shape = bytes.sizes().vec();
    shape.back() = -1;
    return gguf::unpack(bytes.to(at::kByte).cpu(), type).view(shape).to(bytes.device());
}

Terms referenceTerms(const Task& task, const std::array<Tensor, kMostInputs>& inputs) {
    const double epsilon = task.epsilon;
    const auto standardised = [&](const Tensor& x) { return at::native_layer_norm(x, x.size(-1), {}, {}, epsilon); };
    const auto inverseRms = [&](const Tensor& x) { return x.square().mean(-1, true).add_(epsilon).rsqrt_(); };
    switch (task.kernel) {
        case Kernel::LayerNorm:
            return {at::addcmul(inputs[2], std::get<0>(standardised(inputs[0])), inputs[1])};
        case Kernel::LayerNormBackward: {
            const auto& [dy, x, gain, residual, unused] = inputs;
            const auto [normed, mean, inverse] = standardised(x);
            const Tensor dx = std::get<0>(
                at::native_layer_norm_backward(dy * gain, x, x.size(-1), mean, inverse, {}, {}, {true, false, false}));
            return {plusOptional(dx, residual), {}, dy * normed, dy};
        }
        case Kernel::RmsNorm:
            return {plusOptional(
                turnedBy(inputs[0] * inverseRms(inputs[0]) * inputs[1], inputs[2], task.variant, false), inputs[3])};
        case Kernel::RmsNormBackward: {
            const auto& [dy, x, gain, turns, residual] = inputs;
            const Tensor inverse = inverseRms(x);
            const Tensor normed = x * inverse;
            const Tensor unturned = turnedBy(dy, turns, task.variant, true);
            const Tensor upstream = unturned * gain;
            const Tensor dx = (upstream - normed * (upstream * normed).mean(-1, true)) * inverse;
            return {plusOptional(dx, residual), {}, unturned * normed, dy};
        }
        case Kernel::GatedSum:
            return {at::addcmul(inputs[0], inputs[1], inputs[2])};
        case Kernel::GatedSumBackward:
            return {inputs[0] * inputs[1], {}, inputs[2].defined() ? inputs[0] * inputs[2] : Tensor()};
        case Kernel::BiasGelu:
            return {at::gelu(plusOptional(inputs[0], inputs[1]), "tanh")};
        case Kernel::SwiGlu:
            return {(task.variant == kSigmoidGate ? inputs[0].sigmoid() : at::silu(inputs[0])) * inputs[1]};
        case Kernel::SwiGluBackward:
            if (task.variant == kSigmoidGate) {
                const Tensor share = inputs[1].sigmoid();
                return {at::sigmoid_backward(inputs[0] * inputs[2], share), inputs[0] * share};
            }
            return {at::silu_backward(inputs[0] * inputs[2], inputs[1]), inputs[0] * at::silu(inputs[1])};
        case Kernel::Widen:
            return {inputs[0] * inputs[1]};
        case Kernel::Quantise:
            return quantisedTerms(rotated(timesOptional(inputs[0], inputs[1]), task.variant),
                                  task.outputs[0].scalar_type());
        case Kernel::Rescale:
            return {plusOptional(rotated(timesOptional(inputs[0] * inputs[1], inputs[2]), task.variant), inputs[3])};
        case Kernel::WidenNf4:
            return {nf4Values(inputs[0], inputs[1], task.variant)};
        case Kernel::WidenGguf:
            return {ggufValues(inputs[0], static_cast<gguf::Type>(task.variant))};
        case Kernel::BiasGeluBackward:
            break;
    }
    const Tensor value = plusOptional(inputs[1], inputs[2]);
    const Tensor dx = at::gelu_backward(inputs[0], value, "tanh");
    return {dx, at::gelu(value, "tanh"), dx};
}

}  // namespace

Sums runReference(const Task& task) {
    // A share of the tokens at a time, since the plan has left no room for whole fp32 copies.
    constexpr std::int64_t kShares = 8;
    const Tensor& first = task.inputs.front();
    const std::int64_t fromEnd = first.dim() == 4 ? -3 : -2;
    const std::int64_t tokens = first.dim() > 1 ? first.size(fromEnd) : 1;
    const std::int64_t stride = (tokens + kShares - 1) / kShares;

    Sums sums;
    for (int i = 0; i < kMostSums; ++i) {
        if (task.parameters[i].defined()) sums[i] = at::zeros_like(task.parameters[i], at::kFloat);
    }
    for (std::int64_t start = 0; start < tokens; start += stride) {
        const auto share = [&](const Tensor& x) {
            return x.dim() < -fromEnd || x.size(fromEnd) == 1 ? x : x.slice(fromEnd, start, start + stride);
        };
        std::array<Tensor, kMostInputs> inputs;
        for (int i = 0; i < kMostInputs; ++i) {
            if (task.inputs[i].defined()) inputs[i] = share(task.inputs[i]).to(at::kFloat);
        }
        const Terms terms = referenceTerms(task, inputs);
        // The sums go first, because a term may be an input that an output replaces.
        for (int i = 0; i < kMostSums; ++i) {
            if (sums[i].defined()) share(sums[i]).add_(terms[kMostOutputs + i].sum_to_size(share(sums[i]).sizes()));
        }
        for (int i = 0; i < kMostOutputs; ++i) {
            if (task.outputs[i].defined()) share(task.outputs[i]).copy_(terms[i]);
        }
    }
    return sums;
}

}  // namespace danlu::kernels
