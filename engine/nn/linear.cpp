#include "nn/linear.h"

namespace danlu {
namespace {

constexpr double kLargestFp8 = 448;

}  // namespace

void declareLinear(std::vector<WeightSpec>& weights, WeightSpec module) {
    weights.push_back({module.name + ".bias", {module.shape[0]}, module.fullPrecision});
    module.name += ".weight";
    weights.push_back(std::move(module));
}

Linear::Linear(const Weights& module, const Pass& pass)
    : m_weight(module["weight"]),
      m_bias(module.optional("bias")),
      m_down(module.optional(kLoraDown)),
      m_up(module.optional(kLoraUp)),
      m_fp8Scale(module.optional(kFp8Scale)),
      m_loraScale(pass.loraScale) {
    // A convolution whose stride equals its kernel is a linear layer on patches.
    if (m_weight.dim() > 2) m_weight = m_weight.flatten(1);
}

Tensor Linear::operator()(const Tensor& x) const {
    return LinearGroup({*this})(x).front();
}

Tensor Linear::close(const Tensor& residual, const Tensor& x, const Pass& pass) const {
    return residual + LinearGroup({*this}).apply(x, pass.phase != Pass::Phase::Recomputing).front();
}

std::vector<Linear> Linear::splitOutputs(at::IntArrayRef widths) const {
    std::vector<Linear> parts(widths.size(), *this);
    for (Tensor Linear::* member : {&Linear::m_weight, &Linear::m_bias, &Linear::m_up, &Linear::m_fp8Scale}) {
        if (!(this->*member).defined()) continue;
        const std::vector<Tensor> pieces = (this->*member).split_with_sizes(widths, 0);
        for (std::size_t i = 0; i < parts.size(); ++i) parts[i].*member = pieces[i];
    }
    return parts;
}

std::vector<Linear> Linear::splitInputs(at::IntArrayRef widths) const {
    std::vector<Linear> parts(widths.size(), *this);
    for (Tensor Linear::* member : {&Linear::m_weight, &Linear::m_down}) {
        if (!(this->*member).defined()) continue;
        const std::vector<Tensor> pieces = (this->*member).split_with_sizes(widths, 1);
        for (std::size_t i = 0; i < parts.size(); ++i) parts[i].*member = pieces[i];
    }
    for (std::size_t i = 1; i < parts.size(); ++i) parts[i].m_bias.reset();
    return parts;
}

Linear Linear::widened(at::ScalarType type) const {
    return LinearGroup({*this}).widened(type).m_layers.front();
}

Tensor Linear::forward(const Tensor& x) const {
    const LinearGroup alone({*this});
    return withLeadingSizes(alone.forward(alone.input(x)).front(), x.sizes());
}

Tensor Linear::inputGradient(const Tensor& gradient) const {
    const LinearGroup alone({*this});
    return withLeadingSizes(alone.inputGradient(alone.upstream({gradient})), gradient.sizes());
}

void Linear::addWeightGradients(const Tensor& x, const Tensor& gradient, Gradients& sums) const {
    const LinearGroup alone({*this});
    alone.addWeightGradients(alone.input(x), alone.upstream({gradient}), {&sums, 1});
}

void addInFullPrecision(Tensor& sum, const Tensor& part) {
    sum = sum.defined() ? sum.to(at::kFloat).add_(part) : part;
}

Tensor fp8Scale(const Tensor& weight) {
    return weight.abs().amax(1, /*keepdim=*/true).to(at::kFloat).clamp_min(1e-12) / kLargestFp8;
}

Tensor toFp8(const Tensor& weight) {
    // The cast turns an overflow into NaN.
    return (weight / fp8Scale(weight)).clamp_(-kLargestFp8, kLargestFp8).to(at::kFloat8_e4m3fn);
}

}  // namespace danlu
