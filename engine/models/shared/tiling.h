#pragma once

#include "nn/unit.h"

namespace danlu {

/// From latents [..., h, w] to a picture [..., h * stride, w * stride] on the host.
using Decoder = std::function<Tensor(const Tensor& latents)>;

/// Decodes overlapping tiles of at most `tile` latents a side, and fades between them.
Tensor decodeInTiles(const Decoder& decode, const Tensor& latents, std::int64_t stride, std::int64_t tile);

/// Decodes the whole if memory allows, since tiles change the result a little; otherwise in the largest that fit.
Tensor decodeWithinMemory(const Decoder& decode, const Tensor& latents, std::int64_t stride);

}  // namespace danlu
