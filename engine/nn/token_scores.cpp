#include "nn/token_scores.h"

#include "nn/autograd.h"
#include "nn/device.h"

namespace danlu {
namespace {

class CrossEntropy {
public:
    CrossEntropy(Tensor hidden, Linear head, Tensor targets)
        : m_hidden(std::move(hidden)), m_head(std::move(head)), m_targets(std::move(targets)) {}

    /// The loss of every position, as if those without a target had the first token. Fills `hits` likewise.
    Tensor forward(const Tensor& hits) {
        const Linear head = m_head.dequantised(m_hidden.scalar_type());
        const Tensor losses = at::empty(m_targets.sizes(), m_hidden.options().dtype(at::kFloat));
        const std::vector<Tensor> inputs = rowChunks(m_hidden);
        const std::vector<Tensor> targets = rowChunks(m_targets);
        const std::vector<Tensor> chunkLosses = rowChunks(losses);
        const std::vector<Tensor> chunkHits = rowChunks(hits);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const Tensor logits = head.forward(inputs[i]).to(at::kFloat);
            chunkHits[i].copy_(logits.argmax(1, /*keepdim=*/true) == targets[i]);
            const Tensor wanted = logits.gather(1, targets[i]);
            const Tensor largest = logits.amax(1, /*keepdim=*/true);
            m_logSums.push_back(logits.sub_(largest).exp_().sum(1, /*keepdim=*/true).log_().add_(largest));
            chunkLosses[i].copy_(m_logSums.back() - wanted);
            if (i + 1 == inputs.size()) m_lastProbabilities = logits.mul_((largest - m_logSums.back()).exp_());
        }
        return losses;
    }

    /// The gradients of the input and of the head's parameters.
    std::vector<Tensor> operator()(const Tensor& gradient) {
        const Linear head = m_head.dequantised(m_hidden.scalar_type());
        const Tensor inputGradient = at::empty(m_hidden.sizes(), m_hidden.options());
        const std::vector<Tensor> inputs = rowChunks(m_hidden);
        const std::vector<Tensor> targets = rowChunks(m_targets);
        const std::vector<Tensor> upstreams = rowChunks(gradient);
        const std::vector<Tensor> inputGradients = rowChunks(inputGradient);
        LinearTensors sums;
        for (std::size_t i = inputs.size(); i-- > 0;) {
            Tensor slopes = std::exchange(m_lastProbabilities, {});
            if (!slopes.defined()) slopes = head.forward(inputs[i]).to(at::kFloat).sub_(m_logSums[i]).exp_();
            slopes = slopes.scatter_(1, targets[i], slopes.gather(1, targets[i]) - 1)
                         .mul_(upstreams[i])
                         .to(m_hidden.scalar_type());
            head.addWeightGradients(inputs[i], slopes, sums);
            inputGradients[i].copy_(head.inputGradient(slopes));
        }
        std::vector<Tensor> gradients{inputGradient};
        append(gradients, std::move(sums));
        return gradients;
    }

private:
    /// Of [B, L, any], as matrices. Fewer rows would spend their time on reading the head's weight.
    [[nodiscard]] std::vector<Tensor> rowChunks(const Tensor& x) const {
        constexpr std::int64_t kLogitsAtOnce = std::int64_t{1} << 25;
        const bool trainsHead = needsGradient(m_head.parameters().weight);
        // On a GPU, adding a chunk's gradient of the weight takes as long as the products of some hundreds of rows.
        const std::int64_t fewestRows = trainsHead && computeCapabilityOf(x.device()) > 0 ? 1024 : 256;
        return x.reshape({-1, x.size(2)}).split(std::max(fewestRows, kLogitsAtOnce / m_head.outputs()));
    }

    Tensor m_hidden;
    Linear m_head;
    Tensor m_targets;
    /// By chunk.
    std::vector<Tensor> m_logSums;
    /// Backward follows at once and begins with the last chunk, so keeping that does not raise the peak.
    Tensor m_lastProbabilities;
};

}  // namespace

TensorMap scoreTokens(const Tensor& hidden_BLD, const Linear& head, const Tensor& targets_BL) {
    const Tensor counted = (targets_BL != kNoTarget).to(at::kFloat);
    const Tensor hits = at::empty_like(counted).unsqueeze(2);
    std::vector<Tensor> inputs{hidden_BLD};
    append(inputs, head.parameters());
    const Tensor losses = differentiable(inputs, [&]() -> Derivation {
        CrossEntropy operation(hidden_BLD, head, targets_BL.clamp_min(0).unsqueeze(2));
        Tensor output = operation.forward(hits);
        return {std::move(output), std::move(operation)};
    });
    const Tensor weight = counted.sum(1);
    const Tensor shares = counted / weight.clamp_min(1).unsqueeze(1);
    return {{"loss", (losses.squeeze(2) * shares).sum(1)},
            {"weight", weight},
            {"accuracy", (hits.squeeze(2) * shares).sum(1)}};
}

Unit tokenLoss() {
    return {.name = "loss", .reads = {"loss", "weight", "accuracy"}, .run = passOn};
}

}  // namespace danlu
