#pragma once

#include "nn/pass.h"

// Sequence split. Tokens lie along dimension 1, and heads along 2. Each member of the group holds an equal share of
// either, padded with zeros where the count does not divide. Without a split, all of these return their input.

namespace danlu {

/// This rank's share of all tokens.
Tensor tokenShare(const Tensor& x, const Pass& pass);
/// A share without its padding.
Tensor realTokens(const Tensor& share, std::int64_t tokens, const Pass& pass);
/// All tokens, from every member's share.
Tensor allTokens(const Tensor& share, std::int64_t tokens, const Pass& pass);

/// From a share of the tokens with all heads, to all tokens with a share of the heads; and back.
Tensor toHeadShare(const Tensor& x_BNHD, std::int64_t tokens, const Pass& pass);
Tensor toTokenShare(const Tensor& x_BNHD, std::int64_t heads, const Pass& pass);
/// Call it between the last toHeadShare and attention, which then hides the engine's own transfers. In backward,
/// toTokenShare does the same.
void yieldLinkToEngine(const Pass& pass);

}  // namespace danlu
