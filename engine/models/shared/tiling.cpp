#include "models/shared/tiling.h"

#include "nn/out_of_memory.h"
#include "nn/shape_kernels.h"

namespace danlu {
namespace {

constexpr std::int64_t kSmallestTile = 8;

/// Evenly spread, and overlapping by at least a quarter.
std::vector<std::int64_t> tileStarts(std::int64_t length, std::int64_t tile) {
    const std::int64_t step = tile - tile / 4;
    const std::int64_t gaps = (length - tile + step - 1) / step;
    std::vector<std::int64_t> starts{0};
    for (std::int64_t gap = 1; gap <= gaps; ++gap) starts.push_back((length - tile) * gap / gaps);
    return starts;
}

/// Highest in the middle, where a tile has seen the most of its surroundings.
Tensor tent(std::int64_t length) {
    const Tensor rising = at::arange(1, length + 1, at::kFloat);
    return at::minimum(rising, rising.flip(0));
}

}  // namespace

Tensor decodeInTiles(const Decoder& decode, const Tensor& latents, std::int64_t stride, std::int64_t tile) {
    const std::int64_t rows = std::min(tile, latents.size(-2));
    const std::int64_t columns = std::min(tile, latents.size(-1));
    const Tensor fade = at::outer(tent(rows * stride), tent(columns * stride));
    const Tensor weights = at::zeros({latents.size(-2) * stride, latents.size(-1) * stride});
    Tensor picture;
    for (const std::int64_t top : tileStarts(latents.size(-2), rows)) {
        for (const std::int64_t left : tileStarts(latents.size(-1), columns)) {
            const auto window = [&](const Tensor& whole, std::int64_t scale) {
                return whole.narrow(-2, top * scale, rows * scale).narrow(-1, left * scale, columns * scale);
            };
            const Tensor piece = decode(window(latents, 1));
            if (!picture.defined()) {
                Shape shape = piece.sizes().vec();
                std::ranges::copy(weights.sizes(), shape.end() - 2);
                // The other tiles would take no more of the device's memory.
                if (piece.is_meta()) return standIn(shape, at::kFloat);
                picture = at::zeros(shape);
            }
            window(picture, stride).addcmul_(piece, fade);
            window(weights, stride).add_(fade);
        }
    }
    return picture.div_(weights);
}

Tensor decodeWithinMemory(const Decoder& decode, const Tensor& latents, std::int64_t stride) {
    const std::int64_t whole = std::max(latents.size(-2), latents.size(-1));
    for (std::int64_t tile = whole;; tile = tile * 2 / 3) {
        try {
            return tile == whole ? decode(latents) : decodeInTiles(decode, latents, stride, tile);
        } catch (const c10::Error& error) {
            if (!isOutOfMemory(error) || tile * 2 / 3 < kSmallestTile) throw;
        }
    }
}

}  // namespace danlu
