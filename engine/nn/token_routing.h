#pragma once

#include <span>

#include "nn/random.h"

// Token routing (TREAD, arXiv 2501.04765): in training, a random part of a picture's or a clip's tokens goes round the
// middle blocks, and rejoins the others unchanged.
//
// A block that is `isRoutable` knows the tokens only through these activations, which the route replaces:
//   "x"            this rank's tokenShare of the tokens, and then any others, such as a caption's, which always stay
//   "rotary"       RoPE's table for all of the tokens; its length is their number
//   "turns"        optional: RoPE's table for "x"
//   "first_frame"  optional: as wide as the number of leading tokens that have a timestep of their own

namespace danlu {

/// The input without which a routed network uses all tokens. A model gives it only where Example::training is set.
inline constexpr const char* kRoutingKeys = "routing_keys";

/// On the host, one for each sample. They alone decide which tokens stay.
Tensor routingKeys(std::span<const Random> samples);

struct TokenRoute {
    /// The share of the tokens that skip the blocks, below 1. With 0 there is no route.
    double skipping = 0;
    /// The routable blocks before the route and after it.
    int blocksBefore = 0;
    int blocksAfter = 0;
};

/// Of one expert.
int countRoutableBlocks(const Network& network);

/// The network with a unit without weights at each end of the route, which must span at least one block.
Network withTokenRoute(Network network, const TokenRoute& route);

}  // namespace danlu
