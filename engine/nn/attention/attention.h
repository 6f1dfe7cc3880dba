#pragma once

#include "nn/pass.h"

// Tensors are [B, N, H, D].

namespace danlu {

/// Attention to keys that this rank holds whole. `bias`, if defined, is [B, K] or [B, N, K] and is added to the logits.
Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias, Pass& pass);

/// Keys or values of which each serves a group of the `heads`, with one for each.
Tensor repeatHeads(const Tensor& x_BNHD, std::int64_t heads);

/// Attention of each token to itself and those before it.
Tensor attendCausally(const Tensor& query, const Tensor& key, const Tensor& value, Pass& pass);

/// Attention among a clip's `tokens`, of which the inputs hold this rank's share.
Tensor attendAcrossSequence(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t tokens,
                            Pass& pass);

}  // namespace danlu
