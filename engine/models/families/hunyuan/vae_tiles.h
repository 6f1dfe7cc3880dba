#pragma once

#include "models/api/component.h"

// The VAE has no cache, so a clip of any size goes through it in tiles that overlap by a quarter. Tiles change the
// result, so they are laid and blended exactly as Tencent does it.

namespace danlu::hunyuan {

/// In latents, and multiples of 4. The defaults are Tencent's: 256 pixels and 64 frames.
struct TileSize {
    std::int64_t side = 32;
    std::int64_t frames = 16;
};

/// vaeEncoder's "moments", on the host.
Tensor encodeTiled(const Component& encoder, const Tensor& pixels_BCTHW, TileSize size, const Placement& placement);

/// vaeDecoder's "video", on the host. Takes smaller tiles if memory runs out.
Tensor decodeTiled(const Component& decoder, const Tensor& latents_BCTHW, TileSize size, const Placement& placement);

}  // namespace danlu::hunyuan
