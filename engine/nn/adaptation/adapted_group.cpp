// The part of LinearGroup that serves Kronecker terms and gains.

#include <algorithm>

#include "nn/adaptation/output_gains.h"
#include "nn/autograd.h"
#include "nn/kernels/task.h"
#include "nn/linear.h"

namespace danlu {

std::vector<Tensor> LinearGroup::beforeGains(const Input& input) const {
    std::vector<Tensor> outputs;
    if (std::ranges::any_of(m_layers, &Tensor::defined, &Linear::m_gains)) {
        LinearGroup bare = *this;
        for (Linear& layer : bare.m_layers) {
            if (layer.m_gains.defined()) layer.m_bias.reset();
        }
        outputs = bare.products(input);
    } else {
        outputs = products(input);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (m_layers[i].m_kronecker.defined()) m_layers[i].m_kronecker.addOutput(input.rows, outputs[i]);
    }
    return outputs;
}

std::vector<Tensor> LinearGroup::forward(const Input& input, std::vector<Tensor>* ungained) const {
    std::vector<Tensor> outputs = beforeGains(input);
    const bool keeps = ungained != nullptr && std::ranges::any_of(m_layers, needsGradient, &Linear::m_gains);
    if (keeps) *ungained = outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const Linear& layer = m_layers[i];
        if (!layer.m_gains.defined()) continue;
        // Later operations may overwrite an output, so what is kept needs memory of its own.
        const Tensor output = keeps ? kernels::outputLike(outputs[i]) : outputs[i];
        applyGains(outputs[i], layer.m_gains, layer.m_bias, output);
        outputs[i] = output;
    }
    return outputs;
}

void LinearGroup::addAdaptationGradients(const Input& input, const Upstream& upstream,
                                         std::span<LinearTensors> sums) const {
    std::vector<Tensor> ungained = input.ungained;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const Linear& layer = m_layers[i];
        if (needsGradient(layer.m_kronecker.factors().down)) {
            const auto [mix, down, up] = layer.m_kronecker.gradients(input.rows, upstream.rows[i], upstream.unmixed[i]);
            addInFullPrecision(sums[i].kronecker.mix, mix);
            addInFullPrecision(sums[i].kronecker.down, down);
            if (up.defined()) addInFullPrecision(sums[i].kronecker.up, up);
        }
        if (!needsGradient(layer.m_gains)) continue;
        if (ungained.empty()) ungained = dequantised(input.rows.scalar_type()).beforeGains(input);
        addInFullPrecision(sums[i].gains, gradientOfGains(upstream.given[i], layer.m_gains, ungained[i]));
    }
}

}  // namespace danlu
