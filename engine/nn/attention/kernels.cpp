#include "nn/attention/kernels.h"

#include "nn/attention/choice.h"

namespace danlu {
namespace {

/// A GPU's backward kernels have a block of threads for each sample, each head, and from Volta on each 128 keys. If
/// those are too few to fill the card, this many runs of queries are each treated as a sample.
std::int64_t queryRunsFor(const AttentionInputs& inputs) {
    constexpr std::int64_t kEnoughBlocks = 256;
    constexpr std::int64_t kShortestRun = 256;
    constexpr std::int64_t kPascalBlocks = 32;
    const int capability = computeCapabilityOf(inputs.query.device());
    if (capability == 0 || inputs.causal || (inputs.bias.defined() && inputs.bias.size(2) > 1)) return 1;
    const std::int64_t queries = inputs.query.size(2);
    const std::int64_t keys = inputs.key.size(2);
    const std::int64_t blocks = inputs.key.size(0) * inputs.key.size(1) * (capability >= 70 ? (keys + 127) / 128 : 1);
    // Each run has gradients of all keys and values. They may take half of the queries' size, or more on a card that
    // would otherwise stand half idle through its longest kernel.
    const std::int64_t affordable =
        std::max<std::int64_t>(queries / (8 * keys), capability < 70 && 2 * blocks <= kPascalBlocks ? 2 : 1);
    std::int64_t runs = std::min({(kEnoughBlocks + blocks - 1) / blocks, queries / kShortestRun, affordable});
    while (runs > 1 && queries % runs != 0) --runs;
    return std::max<std::int64_t>(runs, 1);
}

}  // namespace

std::vector<Tensor> attentionForward(const AttentionInputs& inputs) {
    return attentionKernelFor(inputs).forward(inputs);
}

std::vector<Tensor> attentionBackward(const AttentionInputs& inputs, const std::vector<Tensor>& results,
                                      const Tensor& gradient) {
    return attentionBackward(attentionKernelFor(inputs), inputs, results, gradient);
}

std::vector<Tensor> attentionBackward(const AttentionKernel& kernel, const AttentionInputs& inputs,
                                      const std::vector<Tensor>& results, const Tensor& gradient) {
    // A kernel that pays for each new shape is not given more of them.
    const std::int64_t runs = kernel.fewestTokens > 0 ? 1 : queryRunsFor(inputs);
    if (runs == 1) return kernel.backward(inputs, results, gradient);

    const std::int64_t queries = inputs.query.size(2);
    const std::int64_t length = queries / runs;
    // Tokens lie further apart than heads, so these are views.
    const auto inRuns = [&](const Tensor& x) {
        return x.transpose(1, 2).unflatten(1, {runs, length}).flatten(0, 1).transpose(1, 2);
    };
    const auto repeated = [&](const Tensor& x) {
        if (!x.defined()) return x;
        const Tensor each = x.transpose(1, 2).unsqueeze(1).expand({-1, runs, -1, -1, -1}).flatten(0, 1);
        // Flash lays a gradient out like its input. Only cards without flash have runs of as many keys as queries.
        return (x.size(2) < queries ? each.contiguous() : each).transpose(1, 2);
    };
    const std::int64_t padding = (kernel.queryAlignment - length % kernel.queryAlignment) % kernel.queryAlignment;
    const Tensor logSumExp = at::constant_pad_nd(inRuns(results[1].narrow(2, 0, queries)), {0, padding},
                                                 std::numeric_limits<float>::infinity())
                                 .contiguous();

    std::vector<Tensor> gradients =
        kernel.backward({inRuns(inputs.query), repeated(inputs.key), repeated(inputs.value), repeated(inputs.bias)},
                        {inRuns(results[0]), logSumExp}, inRuns(gradient));
    for (std::size_t i = 0; i < gradients.size(); ++i) {
        const Tensor byRun = gradients[i].transpose(1, 2).unflatten(0, {-1, runs});
        gradients[i] = (i == 0 ? byRun.flatten(1, 2) : byRun.sum(1)).transpose(1, 2);
    }
    return gradients;
}

}  // namespace danlu
