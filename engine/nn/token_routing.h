#pragma once

#include <span>

#include "nn/random.h"

// Token routing, after TREAD (arXiv 2501.04765): in training, a random part of a picture's or a clip's tokens leaves
// the network after its first blocks. Unlike TREAD's, they do not rejoin and have no loss. A pretrained model has never
// seen tokens that skipped blocks, and a finetune would spend itself on making up for them.
//
// A block that is `isRoutable`, and every unit after it, knows the tokens only through these activations, which the
// route replaces:
//   "x"            this rank's tokenShare of the tokens, and then any others, such as a caption's, which always stay
//   "rotary"       RoPE's table for all of the tokens; its length is their number
//   "turns"        optional: RoPE's table for "x"
//   "first_frame"  optional: as wide as the number of leading tokens that have a timestep of their own

namespace danlu {

/// The input without which a routed network uses all tokens. A model gives it only where Example::training is set.
inline constexpr const char* kRoutingKeys = "routing_keys";
/// What a route adds for the loss, [B, K]: the tokens that stayed, in order. The prediction is of those alone.
inline constexpr const char* kStayingTokens = "staying_tokens";

/// On the host, one for each sample. They alone decide which tokens stay.
Tensor routingKeys(std::span<const Random> samples);

/// Each sample's own tokens of `x`, which may have one row for all samples. Backward keeps only the indices.
Tensor tokensAt(const Tensor& x, const Tensor& tokens_BK);

struct TokenRoute {
    /// The share of the tokens that skip the blocks, below 1. With 0 there is no route.
    double skipping = 0;
    /// The routable blocks that see all tokens.
    int blocksBefore = 0;
};

/// Of one expert.
int countRoutableBlocks(const Network& network);

/// The network with a unit without weights at the start of the route, which must span at least one block.
Network withTokenRoute(Network network, const TokenRoute& route);

}  // namespace danlu
