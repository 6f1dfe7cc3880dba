#include "nn/residual.h"

#include <ATen/core/grad_mode.h>

#include "nn/autograd.h"
#include "nn/device.h"
#include "nn/kernels/task.h"

namespace danlu {
namespace {

using kernels::Kernel;

/// Views of an eighth of the tokens each, but never so few that the matrix products become inefficient. The last takes
/// the rest: with equal ones, a smaller sample could have longer chunks than the largest, for which the plan is made.
std::vector<Tensor> chunks(const Tensor& x_BND) {
    constexpr std::int64_t kMostChunks = 8;
    constexpr std::int64_t kFewestTokens = 256;
    // On a GPU, each chunk also costs its launches, and a pass over the gradient of any weight that is trained.
    constexpr std::int64_t kFewestRowsOnGpu = 2048;
    std::int64_t length = std::max(kFewestTokens, (x_BND.size(1) + kMostChunks - 1) / kMostChunks);
    if (computeCapabilityOf(x_BND.device()) > 0) length = std::max(length, kFewestRowsOnGpu / x_BND.size(0));
    return x_BND.split(length, 1);
}

/// The segments that reach into one chunk, and by how many tokens. It is empty where there are no segments.
struct ChunkSegments {
    std::int64_t first = 0;
    Shape lengths;

    [[nodiscard]] Tensor rowsOf(const Tensor& gate) const {
        return lengths.empty() ? gate : gate.narrow(1, first, std::ssize(lengths));
    }
};

std::vector<ChunkSegments> segmentsByChunk(Shape segments, const std::vector<Tensor>& all) {
    std::vector<ChunkSegments> byChunk(all.size());
    std::int64_t segment = 0;
    for (std::size_t i = 0; i < all.size() && !segments.empty(); ++i) {
        byChunk[i].first = segment;
        for (std::int64_t left = all[i].size(1); left > 0;) {
            const std::int64_t taken = byChunk[i].lengths.emplace_back(std::min(left, segments.at(segment)));
            left -= taken;
            segments[segment] -= taken;
            if (segments[segment] == 0) ++segment;
        }
    }
    return byChunk;
}

/// The gradient of y and, if `y` is given, that of the gate.
std::pair<Tensor, Tensor> gatedSumBackward(const Tensor& gradient, const Tensor& gate, const Tensor& y,
                                           const Shape& segments) {
    const Tensor dy = kernels::outputLike(gradient);
    const kernels::Task task{Kernel::GatedSumBackward, {gradient, gate, y}, {dy}, {y.defined() ? gate : y}};
    return {dy, kernels::runBySegment(task, segments)[0]};
}

class FeedForward {
public:
    enum class Activation : std::uint8_t { Gelu, SwiGlu };

    FeedForward(const Tensor& input, Tensor gate, Shape segments, Linear expand, Activation activation, Linear contract)
        : m_input(input),
          m_gate(std::move(gate)),
          m_segments(std::move(segments)),
          m_expand(std::move(expand)),
          m_activation(activation),
          m_bias(activation == Activation::Gelu ? m_expand.takeBias() : Tensor()),
          m_contract(std::move(contract)) {}

    Tensor forward(const Tensor& x, const Tensor& input, bool keep) {
        const LinearGroup first({m_expand.dequantised(x.scalar_type())});
        const LinearGroup second({m_contract.dequantised(x.scalar_type())});
        const Tensor output = kernels::outputLike(x);
        const std::vector<Tensor> inputs = chunks(input);
        const std::vector<Tensor> residuals = chunks(x);
        const std::vector<Tensor> outputs = chunks(output);
        const std::vector<ChunkSegments> segments = segmentsByChunk(m_segments, inputs);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const LinearGroup::Input narrow = first.input(inputs[i]);
            Kept kept{.firstReduced = narrow.reduced};
            const Tensor before = first.forward(narrow, keep ? &kept.firstUngained : nullptr).front();
            const LinearGroup::Input wide = second.input(activate(before, keep));
            const Tensor y = second.forward(wide, keep ? &kept.secondUngained : nullptr).front();
            const Tensor gate = segments[i].rowsOf(m_gate);
            kernels::runBySegment({Kernel::GatedSum, {residuals[i], y.view(outputs[i].sizes()), gate}, {outputs[i]}},
                                  segments[i].lengths);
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
        const std::vector<ChunkSegments> segments = segmentsByChunk(m_segments, inputs);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const Kept kept = m_kept.empty() ? Kept() : std::move(m_kept[i]);
            LinearGroup::Input narrow =
                m_kept.empty() ? first.input(inputs[i])
                               : LinearGroup::Input{inputs[i].flatten(0, 1), kept.firstReduced, kept.firstUngained};
            const Tensor before = m_kept.empty() ? first.forward(narrow, &narrow.ungained).front() : kept.before;
            const LinearGroup::Upstream upstream =
                first.upstream({throughContraction(second, upstreams[i], segments[i], before, kept)});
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

    /// Unless it `keeps` its input, it may overwrite that.
    [[nodiscard]] Tensor activate(const Tensor& before, bool keeps) const {
        if (m_activation == Activation::Gelu) {
            Tensor hidden = keeps ? kernels::outputLike(before) : before;
            kernels::run({Kernel::BiasGelu, {before, m_bias}, {hidden}});
            return hidden;
        }
        const std::vector<Tensor> halves = before.chunk(2, 1);
        Tensor hidden = kernels::outputLike(halves[0]);
        kernels::run({Kernel::SwiGlu, {halves[0], halves[1]}, {hidden}});
        return hidden;
    }

    /// The gradient of `before`, and the activation's result once more. Both arguments are overwritten.
    std::pair<Tensor, Tensor> throughActivation(const Tensor& gradient, const Tensor& before) {
        if (m_activation == Activation::SwiGlu) {
            const Tensor hidden = activate(before, /*keeps=*/true);
            const std::vector<Tensor> halves = before.chunk(2, 1);
            kernels::run({Kernel::SwiGluBackward, {gradient, halves[0], halves[1]}, {halves[0], halves[1]}});
            return {before, hidden};
        }
        const Tensor biasGradient = kernels::run({Kernel::BiasGeluBackward,
                                                  {gradient, before, m_bias},
                                                  {gradient, before},
                                                  {needsGradient(m_bias) ? m_bias : Tensor()}})[0];
        if (biasGradient.defined()) addInFullPrecision(m_firstSums.bias, biasGradient);
        return {gradient, before};
    }

    /// From the output's gradient to that of `before`, which is overwritten.
    Tensor throughContraction(const LinearGroup& second, const Tensor& gradient, const ChunkSegments& segments,
                              const Tensor& before, const Kept& kept) {
        const Tensor gate = segments.rowsOf(m_gate);
        const LinearGroup::Upstream upstream =
            second.upstream({gatedSumBackward(gradient, gate, {}, segments.lengths).first});
        const auto [result, hidden] = throughActivation(second.inputGradient(upstream), before);

        LinearGroup::Input wide = kept.secondReduced.defined()
                                      ? LinearGroup::Input{hidden, kept.secondReduced, kept.secondUngained}
                                      : second.input(hidden);
        if (m_gate.requires_grad() && !gatesAfterwards()) {
            const Tensor y = second.forward(wide, &wide.ungained).front().view(gradient.sizes());
            if (!m_gateSum.defined()) m_gateSum = m_gate.new_zeros(m_gate.sizes());
            segments.rowsOf(m_gateSum).add_(gatedSumBackward(gradient, gate, y, segments.lengths).second);
        }
        second.addWeightGradients(wide, gatesAfterwards() ? second.upstream({gradient}) : upstream, {&m_secondSums, 1});
        return result;
    }

    /// With one gate for all rows and a trained layer, the gate's gradient follows from the layer's ungated ones. That
    /// spares computing the layer's output again.
    [[nodiscard]] bool gatesAfterwards() const {
        const LinearTensors parameters = m_contract.parameters();
        return m_gate.requires_grad() && m_gate.numel() == m_gate.size(-1) && needsGradient(parameters.weight) &&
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
    Shape m_segments;
    /// Without its bias, if the GELU kernel adds that.
    Linear m_expand;
    Activation m_activation;
    Tensor m_bias;
    Linear m_contract;
    /// By chunk. Empty under checkpointing, where backward computes them one chunk at a time.
    std::vector<Kept> m_kept;

    Tensor m_gateSum;
    LinearTensors m_firstSums;
    LinearTensors m_secondSums;
};

/// Without `computes`, the result serves only to be differentiated.
Tensor gatedSum(const Tensor& x_BND, const Tensor& y_BND, const Tensor& gate, const Shape& segments, bool computes) {
    return differentiable({x_BND, y_BND, gate}, [&]() -> Derivation {
        const auto backward = [gate, segments, y = gate.requires_grad() ? y_BND : Tensor()](const Tensor& gradient) {
            const auto [dy, dgate] = gatedSumBackward(gradient, gate, y, segments);
            return std::vector{gradient, dy, dgate};
        };
        if (!computes) return {x_BND, backward};
        const Tensor sum = kernels::outputLike(x_BND);
        kernels::runBySegment({Kernel::GatedSum, {x_BND, y_BND, gate}, {sum}}, segments);
        return {sum, backward};
    });
}

Tensor closeWith(FeedForward::Activation activation, const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate,
                 const Shape& segments, const Linear& expand, const Linear& contract, const Pass& pass) {
    std::vector<Tensor> inputs{x_BND, input_BND, gate};
    for (const Linear* layer : {&expand, &contract}) append(inputs, layer->parameters());
    const bool recorded = at::GradMode::is_enabled();
    return differentiable(inputs, [&]() -> Derivation {
        const auto operation = std::make_shared<FeedForward>(input_BND, gate, segments, expand, activation, contract);
        return {pass.phase == Pass::Phase::Recomputing ? x_BND : operation->forward(x_BND, input_BND, recorded),
                [operation](const Tensor& gradient) { return operation->backward(gradient); }};
    });
}

}  // namespace

Tensor addGated(const Tensor& x_BND, const Tensor& y_BND, const Tensor& gate, const Shape& segments) {
    return gatedSum(x_BND, y_BND, gate, segments, /*computes=*/true);
}

Tensor closeWithGatedProduct(const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate, const Linear& layer,
                             const Pass& pass) {
    const bool computes = pass.phase != Pass::Phase::Recomputing || gate.requires_grad();
    return gatedSum(x_BND, computes ? layer(input_BND) : layer.uncomputed(input_BND), gate, {}, computes);
}

Tensor closeWithFeedForward(const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate, const Linear& expand,
                            const Linear& contract, const Pass& pass) {
    return closeWith(FeedForward::Activation::Gelu, x_BND, input_BND, gate, {}, expand, contract, pass);
}

Tensor closeWithSwiGluFeedForward(const Tensor& x_BND, const Tensor& input_BND, const Tensor& gate,
                                  const Shape& segments, const Linear& expand, const Linear& contract,
                                  const Pass& pass) {
    return closeWith(FeedForward::Activation::SwiGlu, x_BND, input_BND, gate, segments, expand, contract, pass);
}

}  // namespace danlu
