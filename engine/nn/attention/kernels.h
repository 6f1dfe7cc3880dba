#pragma once

#include "nn/unit.h"

namespace danlu {

/// Tensors are [B, H, N, D]. `bias` is undefined, or [B, 1, 1 or N, keys] with a multiple of kAttentionBiasAlignment
/// keys.
struct AttentionInputs {
    Tensor query;
    Tensor key;
    Tensor value;
    Tensor bias;
    /// No query sees a later key. There are then as many keys as queries.
    bool causal = false;
};

/// CUDA's memory-efficient kernel reads the bias in aligned rows.
inline constexpr std::int64_t kAttentionBiasAlignment = 16;

/// The output, then the log-sum-exp, from the best kernel that the device has for these inputs.
std::vector<Tensor> attentionForward(const AttentionInputs& inputs);

/// The gradients of query, key and value, given what attentionForward returned.
std::vector<Tensor> attentionBackward(const AttentionInputs& inputs, const std::vector<Tensor>& results,
                                      const Tensor& gradient);

}  // namespace danlu
