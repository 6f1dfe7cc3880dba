#pragma once

#include "nn/linear.h"

namespace danlu {

/// A target at which nothing is learnt: a prompt, or padding.
inline constexpr std::int64_t kNoTarget = -1;

/// For a network's last unit: each sample's mean cross-entropy of `head`'s logits as "loss", its number of targets as
/// "weight", and the share of them that have the largest logit as "accuracy". The logits exist only for some rows at a
/// time, since they are many times larger than any other activation.
TensorMap scoreTokens(const Tensor& hidden_BLD, const Linear& head, const Tensor& targets_BL);

/// Model::loss() of a network that ends in scoreTokens.
Unit tokenLoss();

}  // namespace danlu
