#include "nn/attention/attention.h"

#include "nn/attention/kernels.h"
#include "nn/autograd.h"
#include "nn/sequence.h"

namespace danlu {
namespace {

AttentionInputs headMajor(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias,
                          bool causal) {
    return {query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2),
            bias.defined() ? bias.view({bias.size(0), 1, -1, bias.size(-1)}) : Tensor(), causal};
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias, bool causal,
                 Pass& pass) {
    return differentiable({query, key, value}, [&]() -> Derivation {
        const std::vector<Tensor> results =
            pass.computeOnce([&] { return attentionForward(headMajor(query, key, value, bias, causal)); });
        const auto backward = [queries = Saved(query), keys = Saved(key), value, bias, causal,
                               results](const Tensor& gradient) {
            std::vector<Tensor> gradients = attentionBackward(headMajor(queries.get(), keys.get(), value, bias, causal),
                                                              results, gradient.contiguous().transpose(1, 2));
            for (Tensor& each : gradients) each = each.transpose(1, 2);
            return gradients;
        };
        return {results[0].transpose(1, 2), backward};
    });
}

}  // namespace

Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias, Pass& pass) {
    return attention(query, key, value, bias, /*causal=*/false, pass);
}

Tensor repeatHeads(const Tensor& x_BNHD, std::int64_t heads) {
    if (x_BNHD.size(2) == heads) return x_BNHD;
    return x_BNHD.unsqueeze(3).expand({-1, -1, -1, heads / x_BNHD.size(2), -1}).contiguous().flatten(2, 3);
}

Tensor attendCausally(const Tensor& query, const Tensor& key, const Tensor& value, Pass& pass) {
    return attention(query, key, value, {}, /*causal=*/true, pass);
}

Tensor attendAcrossSequence(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t tokens,
                            Pass& pass) {
    // Named values, because the order of these collectives must not be left to the compiler.
    const Tensor wholeQuery = toHeadShare(query, tokens, pass);
    const Tensor wholeKey = toHeadShare(key, tokens, pass);
    const Tensor wholeValue = toHeadShare(value, tokens, pass);
    yieldLinkToEngine(pass);
    return toTokenShare(attend(wholeQuery, wholeKey, wholeValue, {}, pass), query.size(2), pass);
}

}  // namespace danlu
