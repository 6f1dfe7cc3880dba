#pragma once

#include "models/api/component.h"

namespace danlu {

/// From latents [..., h, w] to a picture [..., h * stride, w * stride] on the host.
using Decoder = std::function<Tensor(const Tensor& latents)>;

/// For a network that reads "latents" and returns "video", each with a batch of one. The component must outlive it.
inline Decoder streamedDecoder(const Component& decoder, const Placement& placement) {
    return [&decoder, placement](const Tensor& latents) {
        return runStreamed(decoder, {TensorMap{{"latents", latents}}}, placement)[0].at("video")[0];
    };
}

/// Decodes overlapping tiles of at most `tile` latents a side, and fades between them.
Tensor decodeInTiles(const Decoder& decode, const Tensor& latents, std::int64_t stride, std::int64_t tile);

/// Decodes the whole if memory allows, since tiles change the result a little; otherwise in the largest that fit.
Tensor decodeWithinMemory(const Decoder& decode, const Tensor& latents, std::int64_t stride);

}  // namespace danlu
