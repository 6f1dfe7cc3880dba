#pragma once

#include <span>

#include "nn/pass.h"

namespace danlu {

/// Attention among a clip's `videoTokens` and its caption's tokens. Tensors are [B, N, H, D] and hold this rank's
/// tokenShare of the video, followed by its tokenShare of the captions. Those are padded to the longest of
/// `textLengths`, and no token attends to padding.
Tensor attendJointly(const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t videoTokens,
                     std::span<const std::int64_t> textLengths, Pass& pass);

/// The length of a tokenShare of so many tokens.
std::int64_t shareLength(std::int64_t tokens, const Pass& pass);

}  // namespace danlu
