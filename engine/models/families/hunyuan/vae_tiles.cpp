#include "models/families/hunyuan/vae_tiles.h"

#include "models/families/hunyuan/vae.h"
#include "nn/out_of_memory.h"
#include "nn/shape_kernels.h"

namespace danlu::hunyuan {
namespace {

constexpr int kFrames = 2;
constexpr int kRows = 3;
constexpr int kColumns = 4;
constexpr std::int64_t kSmallestSide = 8;

/// Tiles along one axis.
struct Spacing {
    std::int64_t length = 0;

    [[nodiscard]] std::int64_t overlap() const { return length / 4; }
    [[nodiscard]] std::int64_t step() const { return length - overlap(); }
};

/// The tiles of the pixels, or of the latents.
struct Grid {
    std::string activation;
    Spacing space;
    Spacing time;
};

Grid gridOfLatents(const char* activation, TileSize size) {
    return {activation, {size.side}, {size.frames}};
}

Grid gridOfPixels(const char* activation, TileSize size) {
    return {activation, {size.side * VaeConfig::kSpatialStride}, {size.frames * VaeConfig::kTemporalStride}};
}

/// Changes the start of `tile`, so that it takes over gradually from the end of `before`.
void fadeIn(const Tensor& before, const Tensor& tile, int axis, const Spacing& spacing) {
    const std::int64_t length = std::min({before.size(axis), tile.size(axis), spacing.overlap()});
    Shape shape(tile.dim(), 1);
    shape[axis] = length;
    const Tensor remaining = at::arange(length, 0, -1, tile.options()).div_(length).view(shape);
    tile.narrow(axis, 0, length).lerp_(before.narrow(axis, -length, length), remaining);
}

class Tiling {
public:
    Tiling(const Component& half, Grid from, Grid to, const Placement& placement)
        : m_half(&half), m_from(std::move(from)), m_to(std::move(to)), m_placement(placement) {}

    [[nodiscard]] Tensor apply(const Tensor& input) const {
        if (!m_placement.device.is_meta()) return overTime(input);
        // Planning needs each tile's memory and work, but has nothing to blend.
        Shape shape;
        for (const Tensor& part : stretchesOf(input)) {
            const bool whole = fitsOneTile(part);
            for (std::int64_t top = 0; top < (whole ? 1 : part.size(kRows)); top += m_from.space.step()) {
                shape = run(whole ? std::vector{part} : rowOfTiles(part, top)).front().sizes().vec();
            }
        }
        shape[kFrames] = (input.size(kFrames) - 1) * m_to.time.length / m_from.time.length + 1;
        for (const int axis : {kRows, kColumns})
            shape[axis] = input.size(axis) * m_to.space.length / m_from.space.length;
        return standIn(shape, at::kFloat);
    }

private:
    /// Each after the first starts a frame early, since the VAE treats a first frame as a still.
    [[nodiscard]] std::vector<Tensor> stretchesOf(const Tensor& input) const {
        if (input.size(kFrames) <= m_from.time.length) return {input};
        std::vector<Tensor> stretches;
        for (std::int64_t start = 0; start + 1 < input.size(kFrames); start += m_from.time.step()) {
            stretches.push_back(input.slice(kFrames, start, start + m_from.time.length + 1));
        }
        return stretches;
    }

    [[nodiscard]] Tensor overTime(const Tensor& input) const {
        const std::vector<Tensor> stretches = stretchesOf(input);
        if (stretches.size() == 1) return overSpace(input);
        std::vector<Tensor> kept;
        Tensor before;
        for (const Tensor& stretch : stretches) {
            Tensor tile = overSpace(stretch);
            if (!before.defined()) kept.push_back(tile.slice(kFrames, 0, 1));
            tile = tile.slice(kFrames, 1);
            if (before.defined()) fadeIn(before, tile, kFrames, m_to.time);
            kept.push_back(tile.slice(kFrames, 0, m_to.time.step()));
            before = tile;
        }
        return at::cat(kept, kFrames);
    }

    [[nodiscard]] Tensor overSpace(const Tensor& input) const {
        if (fitsOneTile(input)) return run({input}).front();
        std::vector<Tensor> rows;
        std::vector<Tensor> above;
        for (std::int64_t top = 0; top < input.size(kRows); top += m_from.space.step()) {
            std::vector<Tensor> tiles = run(rowOfTiles(input, top));
            std::vector<Tensor> kept;
            for (std::size_t i = 0; i < tiles.size(); ++i) {
                if (top > 0) fadeIn(above[i], tiles[i], kRows, m_to.space);
                if (i > 0) fadeIn(tiles[i - 1], tiles[i], kColumns, m_to.space);
                kept.push_back(tiles[i].slice(kRows, 0, m_to.space.step()).slice(kColumns, 0, m_to.space.step()));
            }
            rows.push_back(at::cat(kept, kColumns));
            above = std::move(tiles);
        }
        return at::cat(rows, kRows);
    }

    [[nodiscard]] bool fitsOneTile(const Tensor& input) const {
        return std::max(input.size(kRows), input.size(kColumns)) <= m_from.space.length;
    }

    [[nodiscard]] std::vector<Tensor> rowOfTiles(const Tensor& input, std::int64_t top) const {
        const Tensor row = input.slice(kRows, top, top + m_from.space.length);
        std::vector<Tensor> tiles;
        for (std::int64_t left = 0; left < row.size(kColumns); left += m_from.space.step()) {
            tiles.push_back(row.slice(kColumns, left, left + m_from.space.length));
        }
        return tiles;
    }

    [[nodiscard]] std::vector<Tensor> run(const std::vector<Tensor>& tiles) const {
        std::vector<TensorMap> inputs;
        inputs.reserve(tiles.size());
        for (const Tensor& tile : tiles) inputs.push_back({{m_from.activation, tile}});
        std::vector<Tensor> results;
        for (const TensorMap& outputs : runStreamed(*m_half, std::move(inputs), m_placement)) {
            results.push_back(outputs.at(m_to.activation));
        }
        return results;
    }

    const Component* m_half;
    Grid m_from;
    Grid m_to;
    Placement m_placement;
};

}  // namespace

Tensor encodeTiled(const Component& encoder, const Tensor& pixels_BCTHW, TileSize size, const Placement& placement) {
    return Tiling(encoder, gridOfPixels("pixels", size), gridOfLatents("moments", size), placement).apply(pixels_BCTHW);
}

Tensor decodeTiled(const Component& decoder, const Tensor& latents_BCTHW, TileSize size, const Placement& placement) {
    for (;;) {
        try {
            return Tiling(decoder, gridOfLatents("latents", size), gridOfPixels("video", size), placement)
                .apply(latents_BCTHW);
        } catch (const c10::Error& error) {
            if (!isOutOfMemory(error) || size.side <= kSmallestSide) throw;
            size.side /= 2;
        }
    }
}

}  // namespace danlu::hunyuan
