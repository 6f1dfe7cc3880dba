#include "models/families/wan/dit/modulation.h"

#include "nn/residual.h"

namespace danlu::wan {
namespace {

constexpr int kShift = 0;
constexpr int kScale = 1;
constexpr int kGate = 2;

const Tensor& pick(const std::vector<Tensor>& values, int branch, int role) {
    return values[3 * branch + role];
}

}  // namespace

Modulation::Modulation(const Tensor& values_BKMD, const TensorMap& inputs, const Pass& pass) {
    const std::int64_t share = inputs.at("x").size(1);
    const std::int64_t leading =
        std::clamp<std::int64_t>(inputs.at("first_frame").size(1) - pass.sequence.member * share, 0, share);
    for (const auto& [length, row] : {std::pair(leading, 0), std::pair(share - leading, -1)}) {
        if (length == 0) continue;
        m_lengths.push_back(length);
        m_values.push_back(values_BKMD.select(1, row).split(1, 1));
    }
}

Tensor Modulation::byStretch(const std::vector<Tensor>& tokens, const Operation& operation) const {
    if (m_lengths.size() == 1) return operation(tokens, m_values[0]);
    std::vector<Tensor> leading;
    std::vector<Tensor> others;
    for (const Tensor& tensor : tokens) {
        const std::vector<Tensor> stretches = tensor.split_with_sizes(m_lengths, 1);
        leading.push_back(stretches[0]);
        others.push_back(stretches[1]);
    }
    return at::cat({operation(leading, m_values[0]), operation(others, m_values[1])}, 1);
}

Branch Modulation::branch(const Tensor& x_BND, int index, double epsilon) const {
    const auto modulated = [&](const Tensor& x, const std::vector<Tensor>& values) {
        return branchWithLayerNorm(x, pick(values, index, kScale) + 1, pick(values, index, kShift), epsilon);
    };
    if (m_lengths.size() == 1) return modulated(x_BND, m_values[0]);
    const auto normed = [&](const auto& tokens, const auto& values) { return modulated(tokens[0], values).normed; };
    return {byStretch({x_BND}, normed), x_BND};
}

Tensor Modulation::addGated(const Tensor& x_BND, const Tensor& y_BND, int branch) const {
    return byStretch({x_BND, y_BND}, [&](const auto& tokens, const auto& values) {
        return danlu::addGated(tokens[0], tokens[1], pick(values, branch, kGate));
    });
}

Tensor Modulation::closeWithFeedForward(const Tensor& x_BND, const Tensor& input_BND, int branch, const Linear& expand,
                                        const Linear& contract, const Pass& pass) const {
    return byStretch({x_BND, input_BND}, [&](const auto& tokens, const auto& values) {
        return danlu::closeWithFeedForward(tokens[0], tokens[1], pick(values, branch, kGate), expand, contract, pass);
    });
}

}  // namespace danlu::wan
