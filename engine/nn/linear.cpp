#include "nn/linear.h"

#include "nn/autograd.h"

namespace danlu {
namespace {

std::vector<Tensor> splitIfDefined(const Tensor& tensor, at::IntArrayRef widths, int dimension) {
    return tensor.defined() ? tensor.split_with_sizes(widths, dimension) : std::vector<Tensor>(widths.size());
}

}  // namespace

void declareLinear(std::vector<WeightSpec>& weights, WeightSpec module) {
    weights.push_back({module.name + ".bias", {module.shape[0]}, module.fullPrecision});
    module.name += ".weight";
    module.linear = module.shape.size() == 2;
    weights.push_back(std::move(module));
}

void append(std::vector<Tensor>& list, LinearTensors tensors) {
    for (Tensor* each : {&tensors.weight, &tensors.bias, &tensors.down, &tensors.up, &tensors.kronecker.mix,
                         &tensors.kronecker.down, &tensors.kronecker.up, &tensors.gains}) {
        list.push_back(std::move(*each));
    }
}

Linear::Linear(const Weights& module, const Pass& pass)
    : m_weight(module, pass.quantisation, pass.multipliesInEightBits), m_bias(module.optional("bias")) {
    if (pass.adapter == nullptr) return;
    AdaptedWeight adapted = pass.adapter->adapt(module, std::move(m_weight));
    m_weight = std::move(adapted.weight);
    m_lowRank = std::move(adapted.lowRank);
    m_kronecker = std::move(adapted.kronecker);
    m_gains = std::move(adapted.gains);
}

Tensor Linear::operator()(const Tensor& x) const {
    return LinearGroup({*this})(x).front();
}

Tensor Linear::addToResidual(const Tensor& residual, const Tensor& x, const Pass& pass) const {
    return residual + (pass.phase == Pass::Phase::Recomputing ? uncomputed(x) : (*this)(x));
}

Tensor Linear::once(const Tensor& x, Pass& pass) const {
    const bool isKept = pass.phase == Pass::Phase::Recomputing && !pass.kept.empty();
    Tensor result = pass.computeOnce([&] { return std::vector{(*this)(x)}; }).front();
    if (!isKept) return result;
    return differentiable({uncomputed(x)}, [&]() -> Derivation {
        return {result, [](const Tensor& gradient) { return std::vector{gradient}; }};
    });
}

Tensor Linear::uncomputed(const Tensor& x) const {
    return LinearGroup({*this}).apply(x, /*computes=*/false).front();
}

std::vector<Linear> Linear::splitOutputs(at::IntArrayRef widths) const {
    const std::vector<LinearWeight> weights = m_weight.split(widths, 0);
    const std::vector<Tensor> biases = splitIfDefined(m_bias, widths, 0);
    const std::vector<Tensor> ups = splitIfDefined(m_lowRank.up, widths, 0);
    const std::vector<Kronecker> kroneckers = m_kronecker.split(widths, 0);
    const std::vector<Tensor> gains = splitIfDefined(m_gains, widths, 0);
    std::vector<Linear> parts(widths.size(), *this);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        parts[i].m_weight = weights[i];
        parts[i].m_bias = biases[i];
        parts[i].m_lowRank.up = ups[i];
        parts[i].m_kronecker = kroneckers[i];
        parts[i].m_gains = gains[i];
    }
    return parts;
}

std::vector<Linear> Linear::splitInputs(at::IntArrayRef widths) const {
    const std::vector<LinearWeight> weights = m_weight.split(widths, 1);
    const std::vector<Tensor> downs = splitIfDefined(m_lowRank.down, widths, 1);
    const std::vector<Kronecker> kroneckers = m_kronecker.split(widths, 1);
    std::vector<Linear> parts(widths.size(), *this);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        parts[i].m_weight = weights[i];
        parts[i].m_lowRank.down = downs[i];
        parts[i].m_kronecker = kroneckers[i];
        if (i > 0) parts[i].m_bias.reset();
    }
    return parts;
}

Linear Linear::dequantised(at::ScalarType type) const {
    Linear layer = LinearGroup({*this}).dequantised(type).m_layers.front();
    // Its callers go through their rows in chunks.
    if (layer.m_weight.inEightBits() != nullptr) layer.m_weight.keepTranspose();
    return layer;
}

Tensor Linear::forward(const Tensor& x) const {
    const LinearGroup alone({*this});
    return withLeadingSizes(alone.forward(alone.input(x)).front(), x.sizes());
}

Tensor Linear::inputGradient(const Tensor& gradient) const {
    const LinearGroup alone({*this});
    return withLeadingSizes(alone.inputGradient(alone.upstream({gradient})), gradient.sizes());
}

void Linear::addWeightGradients(const Tensor& x, const Tensor& gradient, LinearTensors& sums) const {
    const LinearGroup alone({*this});
    alone.addWeightGradients(alone.input(x), alone.upstream({gradient}), {&sums, 1});
}

void addInFullPrecision(Tensor& sum, const Tensor& part) {
    sum = sum.defined() ? sum.to(at::kFloat).add_(part) : part;
}

}  // namespace danlu
