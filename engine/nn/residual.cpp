#include "nn/residual.h"

#include <ATen/core/grad_mode.h>

#include "nn/autograd.h"
#include "nn/device.h"
#include "nn/kernels/task.h"

namespace danlu {
namespace {

using kernels::Kernel;

/// Views of about an eighth of the tokens each, but never so few that the matrix products become inefficient.
std::vector<Tensor> chunks(const Tensor& x_BND) {
    constexpr std::int64_t kMostChunks = 8;
    constexpr std::int64_t kFewestTokens = 256;
    // On a GPU, each chunk also costs its launches, and a pass over the gradient of any weight that is trained.
    constexpr std::int64_t kFewestRowsOnGpu = 2048;
    std::int64_t count = x_BND.size(1) / kFewestTokens;
    if (computeCapabilityOf(x_BND.device()) > 0)
        count = std::min(count, x_BND.size(0) * x_BND.size(1) / kFewestRowsOnGpu);
    return x_BND.tensor_split(std::clamp<std::int64_t>(count, 1, kMostChunks), 1);
}

/// The gradient of y and, if `y` is given, that of the gate.
std::pair<Tensor, Tensor> gatedSumBackward(const Tensor& gradient, const Tensor& gate, const Tensor& y) {
    const Tensor dy = kernels::outputLike(gradient);
    return {dy, kernels::run({Kernel::GatedSumBackward, {gradient, gate, y}, {dy}, {y.defined() ? gate : y}})[0]};
}

class FeedForward {
public:
    FeedForward(const Tensor& input, Tensor gate, Linear expand, Linear contract)
        : m_input(input),
          m_gate(std::move(gate)),
          m_expand(std::move(expand)),
          m_bias(m_expand.takeBias()),
          m_contract(std::move(contract)) {}

    Tensor forward(const Tensor& x, const Tensor& input, bool keep) {
        const LinearGroup first({m_expand.dequantised(x.scalar_type())});
        const LinearGroup second({m_contract.dequantised(x.scalar_type())});
        const Tensor output = kernels::outputLike(x);
        const std::vector<Tensor> inputs = chunks(input);
        const std::vector<Tensor> residuals = chunks(x);
        const std::vector<Tensor> outputs = chunks(output);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const LinearGroup::Input narrow = first.input(inputs[i]);
            Kept kept{.firstReduced = narrow.reduced};
            const Tensor before = first.forward(narrow, keep ? &kept.firstUngained : nullptr).front();
            const Tensor hidden = keep ? kernels::outputLike(before) : before;
            kernels::run({Kernel::BiasGelu, {before, m_bias}, {hidden}});
            const LinearGroup::Input wide = second.input(hidden);
            const Tensor y = second.forward(wide, keep ? &kept.secondUngained : nullptr).front();
            kernels::run({Kernel::GatedSum, {residuals[i], y.view(outputs[i].sizes()), m_gate}, {outputs[i]}});
            kept.before = before;
            kept.secondReduced = wide.reduced;
            if (keep) m_kept.push_back(std::move(kept));
        }
        return output;
    }

    /// The gradients of x, the input, the gate, and the parameters of both layers. Uses up what forward kept.
    std::vector<Tensor> backward(const Tensor& gradient) {
        const LinearGroup first({m_expand.dequantised(gradient.scalar_type())});
        const LinearGroup second({m_contract.dequantised(gradient.scalar_type())});
        const std::vector<Tensor> inputs = chunks(m_input.get());
        const Tensor inputGradient = gradient.new_empty({gradient.size(0), gradient.size(1), inputs.front().size(2)});
        const std::vector<Tensor> upstreams = chunks(gradient);
        const std::vector<Tensor> inputGradients = chunks(inputGradient);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const Kept kept = m_kept.empty() ? Kept() : std::move(m_kept[i]);
            LinearGroup::Input narrow =
                m_kept.empty() ? first.input(inputs[i])
                               : LinearGroup::Input{inputs[i].flatten(0, 1), kept.firstReduced, kept.firstUngained};
            const Tensor before = m_kept.empty() ? first.forward(narrow, &narrow.ungained).front() : kept.before;
            const LinearGroup::Upstream upstream =
                first.upstream({throughContraction(second, upstreams[i], before, kept)});
            first.addWeightGradients(narrow, upstream, {&m_firstSums, 1});
            if (inputGradients[i].is_contiguous()) {
                std::ignore = first.inputGradient(upstream, inputGradients[i].flatten(0, 1));
            } else {
                inputGradients[i].copy_(first.inputGradient(upstream).view(inputGradients[i].sizes()));
            }
        }
        if (gatesAfterwards()) gateSums();
        std::vector<Tensor> gradients{gradient, inputGradient, m_gateSum};
        append(gradients, std::move(m_firstSums));
        append(gradients, std::move(m_secondSums));
        return gradients;
    }

private:
    struct Kept {
        Tensor firstReduced;
        Tensor before;
        Tensor secondReduced;
        std::vector<Tensor> firstUngained;
        std::vector<Tensor> secondUngained;
    };

    /// From the output's gradient to that of `before`, which is overwritten.
    Tensor throughContraction(const LinearGroup& second, const Tensor& gradient, const Tensor& before,
                              const Kept& kept) {
        const LinearGroup::Upstream upstream = second.upstream({gatedSumBackward(gradient, m_gate, {}).first});
        const Tensor result = second.inputGradient(upstream);
        const Tensor biasGradient = kernels::run({Kernel::BiasGeluBackward,
                                                  {result, before, m_bias},
                                                  {result, before},
                                                  {needsGradient(m_bias) ? m_bias : Tensor()}})[0];
        if (biasGradient.defined()) addInFullPrecision(m_firstSums.bias, biasGradient);

        LinearGroup::Input wide = kept.secondReduced.defined()
                                      ? LinearGroup::Input{before, kept.secondReduced, kept.secondUngained}
                                      : second.input(before);
        if (m_gate.requires_grad() && !gatesAfterwards()) {
            const Tensor y = second.forward(wide, &wide.ungained).front().view(gradient.sizes());
            addInFullPrecision(m_gateSum, gatedSumBackward(gradient, m_gate, y).second);
        }
        second.addWeightGradients(wide, gatesAfterwards() ? second.upstream({gradient}) : upstream, {&m_secondSums, 1});
        return result;
    }

    /// With one gate for all rows and a trained layer, the gate's gradient follows from the layer's ungated ones. That
    /// spares computing the layer's output again.
    [[nodiscard]] bool gatesAfterwards() const {
        const LinearTensors parameters = m_contract.parameters();
        return m_gate.requires_grad() && m_gate.size(0) == 1 && needsGradient(parameters.weight) &&
               (!parameters.bias.defined() || parameters.bias.requires_grad()) && !parameters.down.defined();
    }

    void gateSums() {
        const LinearTensors parameters = m_contract.parameters();
        m_gateSum =
            (m_secondSums.weight * parameters.weight).sum(1, /*keepdim=*/false, at::kFloat).view(m_gate.sizes());
        m_secondSums.weight.mul_(m_gate.view({-1, 1}));
        if (!parameters.bias.defined()) return;
        m_gateSum.addcmul_(m_secondSums.bias, parameters.bias);
        m_secondSums.bias.mul_(m_gate.view(-1));
    }

    Saved m_input;
    Tensor m_gate;
    /// Without its bias, which the GELU kernel adds.
    Linear m_expand;
    Tensor m_bias;
    Linear m_contract;
    /// By chunk. Empty under checkpointing, where backward computes them one chunk at a time.
    std::vector<Kept> m_kept;

    Tensor m_gateSum;
    LinearTensors m_firstSums;
    LinearTensors m_secondSums;
};

/// Without `computes`, the result serves only to be differentiated.
Tensor gatedSum(const Tensor& x_BND, const Tensor& y_BND, const Tensor& gate, bool computes) {
    return differentiable({x_BND, y_BND, gate}, [&]() -> Derivation {
        const auto backward = [gate, y = gate.requires_grad() ? y_BND : Tensor()](const Tensor& gradient) {
            const auto [dy, dgate] = gatedSumBackward(gradient, gate, y);
            return std::vector{gradient, dy, dgate};
        };
        if (!computes) return {x_BND, backward};
        const Tensor sum = kernels::outputLike(x_BND);
        kernels::run({Kernel::GatedSum, {x_BND, y_BND, gate}, {sum}});
        return {sum, backward};
    });
}

}  // namespace

Tensor addGated(const Tensor& x_BND, const Tensor& y_BND, const Tensor& gate) {
    return gatedSum(x_BND, y_BND, gate, /*computes=*/true);
}

Tensor closeWithGatedProduct(const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate, const Linear& layer,
                             const Pass& pass) {
    const bool computes = pass.phase != Pass::Phase::Recomputing || gate.requires_grad();
    return gatedSum(x_BND, computes ? layer(input_BND) : layer.uncomputed(input_BND), gate, computes);
}

Tensor closeWithFeedForward(const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate, const Linear& expand,
                            const Linear& contract, const Pass& pass) {
    std::vector<Tensor> inputs{x_BND, input_BND, gate};
    for (const Linear* layer : {&expand, &contract}) append(inputs, layer->parameters());
    const bool recorded = at::GradMode::is_enabled();
    return differentiable(inputs, [&]() -> Derivation {
        const auto operation = std::make_shared<FeedForward>(input_BND, gate, expand, contract);
        return {pass.phase == Pass::Phase::Recomputing ? x_BND : operation->forward(x_BND, input_BND, recorded),
                [operation](const Tensor& gradient) { return operation->backward(gradient); }};
    });
}

}  // namespace danlu
