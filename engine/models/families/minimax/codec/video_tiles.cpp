#include "models/families/minimax/codec/video_tiles.h"

#include <algorithm>
#include <span>

#include "models/families/minimax/codec/video_vae.h"
#include "nn/out_of_memory.h"
#include "nn/shape_kernels.h"

namespace danlu::minimax {
namespace {

using Vae = VideoVaeConfig;

constexpr int kTimeAxis = 2;
constexpr int kRowAxis = 3;
constexpr int kColumnAxis = 4;
/// Each pass brings all of the weights to the device. The released decoder keeps 0.9 GB for so many tiles.
constexpr std::size_t kMostTilesInPass = 64;

/// The tiles along one side, in latents.
struct TileRun {
    std::int64_t side = 0;
    Shape starts{0};

    /// As few tiles as the least overlap allows. What is left over widens the overlaps in turn, from the first.
    TileRun(const VideoVaeConfig& config, std::int64_t length)
        : side(std::min(length, config.tileSide / config.stride())) {
        if (length == side) return;
        const std::int64_t step = side - config.leastOverlap / config.stride();
        const std::int64_t seams = (length - side + step - 1) / step;
        const std::int64_t spare = side + seams * step - length;
        for (std::int64_t seam = 0; seam < seams; ++seam)
            starts.push_back(starts.back() + step - spare / seams - (seam < spare % seams ? 1 : 0));
    }

    [[nodiscard]] std::int64_t overlapBefore(std::size_t tile) const { return starts[tile - 1] + side - starts[tile]; }
};

/// Changes the start of `tile`, so that it takes over gradually from the end of `before`.
void takeOverFrom(const Tensor& before, const Tensor& tile, int axis, std::int64_t length) {
    Shape shape(tile.dim(), 1);
    shape[axis] = length;
    const Tensor remaining = at::arange(length, 0, -1, at::kFloat).div_(length).view(shape);
    tile.narrow(axis, 0, length).lerp_(before.narrow(axis, -length, length), remaining);
}

/// `scale` is the size of a latent in what is cut or joined: 1 for latents, and the stride for pixels.
struct TileGrid {
    TileRun rows;
    TileRun columns;

    [[nodiscard]] std::size_t count() const { return rows.starts.size() * columns.starts.size(); }

    [[nodiscard]] Tensor windowOf(const Tensor& whole, std::size_t tile, std::int64_t scale) const {
        return whole.narrow(kRowAxis, rows.starts[tile / columns.starts.size()] * scale, rows.side * scale)
            .narrow(kColumnAxis, columns.starts[tile % columns.starts.size()] * scale, columns.side * scale);
    }

    void cut(const Tensor& whole, std::int64_t scale, std::vector<Tensor>& tiles) const {
        for (std::size_t tile = 0; tile < count(); ++tile) tiles.push_back(windowOf(whole, tile, scale));
    }

    /// A tile fades in from its neighbours as the network gave them, and covers what they left in its place.
    [[nodiscard]] Tensor join(std::span<const Tensor> tiles, std::int64_t scale) const {
        Shape shape = tiles.front().sizes().vec();
        shape[kRowAxis] = (rows.starts.back() + rows.side) * scale;
        shape[kColumnAxis] = (columns.starts.back() + columns.side) * scale;
        Tensor whole = at::empty(shape);
        const std::size_t across = columns.starts.size();
        for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
            const Tensor window = windowOf(whole, tile, scale).copy_(tiles[tile]);
            if (tile >= across)
                takeOverFrom(tiles[tile - across], window, kRowAxis, rows.overlapBefore(tile / across) * scale);
            if (tile % across > 0)
                takeOverFrom(tiles[tile - 1], window, kColumnAxis, columns.overlapBefore(tile % across) * scale);
        }
        return whole;
    }
};

/// The results, on the host. Fewer tiles take a pass together if so many do not fit, which changes no result. The
/// planner's tiles are alike, so it runs one, and stands a tensor in for the others' residual streams.
std::vector<Tensor> runTiles(const Component& half, std::span<const Tensor> tiles, std::int64_t keptPerTile,
                             const Placement& placement) {
    const std::string& input = half.network.front().reads.front();
    std::vector<Tensor> results;
    for (std::size_t together = std::min(tiles.size(), kMostTilesInPass); results.size() < tiles.size();) {
        const auto next = tiles.subspan(results.size(), std::min(together, tiles.size() - results.size()));
        try {
            if (placement.device.is_meta()) {
                const Tensor others = at::empty({(std::ssize(next) - 1) * keptPerTile}, at::kMeta);
                const double before = imaginedConvolutionFlops();
                const TensorMap outputs = runStreamed(half, {TensorMap{{input, next.front()}}}, placement).front();
                addImaginedConvolutionFlops((imaginedConvolutionFlops() - before) * (std::ssize(tiles) - 1));
                return {outputs.begin()->second};
            }
            std::vector<TensorMap> inputs;
            inputs.reserve(next.size());
            for (const Tensor& tile : next) inputs.push_back({{input, tile}});
            for (const TensorMap& outputs : runStreamed(half, std::move(inputs), placement))
                results.push_back(outputs.begin()->second);
        } catch (const c10::Error& error) {
            if (!isOutOfMemory(error) || together == 1) throw;
            together /= 2;
        }
    }
    return results;
}

/// What the decoder takes at once: a chunk with the start of the next. The makers decode nothing shorter, and a still
/// decodes badly alone, so the last latent is repeated, as in ComfyUI.
std::vector<Tensor> stretchesToDecode(const Tensor& latents) {
    constexpr std::int64_t kLength = Vae::kChunkLatents + Vae::kTailLatents;
    const std::int64_t count = latents.size(kTimeAxis);
    if (count < kLength) {
        std::vector<Tensor> parts{latents};
        parts.resize(1 + (count == 1 ? Vae::kChunkLatents : kLength) - count, latents.narrow(kTimeAxis, -1, 1));
        return {at::cat(parts, kTimeAxis)};
    }
    std::vector<Tensor> stretches;
    for (std::int64_t start = 0; start + kLength <= count; start += Vae::kChunkLatents)
        stretches.push_back(latents.narrow(kTimeAxis, start, kLength));
    return stretches;
}

/// Writes a decoded stretch into the video from `start` on, over the tail that the stretch before it left there.
void placeStretch(const Tensor& video, std::int64_t start, const Tensor& decoded) {
    // A chunk's first latent stands for one frame, which is the last of its four.
    constexpr std::int64_t kUnused = Vae::kFramesPerLatent - 1;
    const Tensor place = video.slice(kTimeAxis, start, start + Vae::kChunkFrames + Vae::kTailFrames);
    const Tensor chunk =
        decoded.narrow(kTimeAxis, kUnused, std::min<std::int64_t>(Vae::kChunkFrames, place.size(kTimeAxis)));
    if (start > 0) takeOverFrom(place.narrow(kTimeAxis, 0, Vae::kTailFrames), chunk, kTimeAxis, Vae::kTailFrames);
    place.narrow(kTimeAxis, 0, chunk.size(kTimeAxis)).copy_(chunk);
    if (place.size(kTimeAxis) > Vae::kChunkFrames)
        place.slice(kTimeAxis, Vae::kChunkFrames).copy_(decoded.slice(kTimeAxis, -Vae::kTailFrames));
}

}  // namespace

std::int64_t latentFramesFor(int frames) {
    return frames < Vae::kTailFrames
               ? 1
               : (frames - Vae::kTailFrames) / Vae::kChunkFrames * Vae::kChunkLatents + Vae::kTailLatents;
}

Tensor encodeVideo(const VideoVaeConfig& config, const Component& encoder, const Tensor& pixels_BCTHW,
                   const Placement& placement) {
    const std::int64_t stride = config.stride();
    const Shape shape{1, 2 * config.latentChannels, latentFramesFor(static_cast<int>(pixels_BCTHW.size(kTimeAxis))),
                      pixels_BCTHW.size(kRowAxis) / stride, pixels_BCTHW.size(kColumnAxis) / stride};
    const TileGrid grid{{config, shape[kRowAxis]}, {config, shape[kColumnAxis]}};
    std::vector<Tensor> chunks;
    // The makers fill the last chunk up and drop the latents of that. No frame sees a later one, so neither is needed.
    for (const Tensor& chunk : pixels_BCTHW.split(Vae::kChunkFrames, kTimeAxis)) {
        std::vector<Tensor> tiles;
        grid.cut(chunk, stride, tiles);
        tiles = runTiles(encoder, tiles, tiles.front().numel() / std::int64_t{sizeof(float)}, placement);
        if (!placement.device.is_meta()) chunks.push_back(grid.join(tiles, 1));
    }
    return placement.device.is_meta() ? standIn(shape, at::kFloat)
                                      : at::cat(chunks, kTimeAxis).narrow(kTimeAxis, 0, shape[kTimeAxis]);
}

Tensor decodeVideo(const VideoVaeConfig& config, const Component& decoder, const Tensor& latents_BCTHW,
                   const Placement& placement) {
    const std::int64_t stride = config.stride();
    const std::int64_t count = latents_BCTHW.size(kTimeAxis);
    const std::int64_t frames =
        count == 1 ? 1 : (count - Vae::kTailLatents) / Vae::kChunkLatents * Vae::kChunkFrames + Vae::kTailFrames;
    const Shape shape{1, 3, frames, latents_BCTHW.size(kRowAxis) * stride, latents_BCTHW.size(kColumnAxis) * stride};
    const TileGrid grid{{config, latents_BCTHW.size(kRowAxis)}, {config, latents_BCTHW.size(kColumnAxis)}};
    std::vector<Tensor> tiles;
    for (const Tensor& stretch : stretchesToDecode(latents_BCTHW)) grid.cut(stretch, 1, tiles);
    const std::int64_t tokens = tiles.front().numel() / config.latentChannels;
    const std::int64_t kept = (tokens + config.registers + 1) * (config.decoderWidth() + config.turnedWidth / 2);

    // Only a few stretches at a time, since their decoded tiles are larger than the video.
    const std::size_t inPass = std::max<std::size_t>(1, kMostTilesInPass / grid.count()) * grid.count();
    const auto decodeFrom = [&](std::size_t first) {
        return runTiles(decoder, std::span(tiles).subspan(first, std::min(inPass, tiles.size() - first)), kept,
                        placement);
    };
    if (placement.device.is_meta()) {
        std::ignore = decodeFrom(0);
        addImaginedConvolutionFlops(videoDecoderFlops(config, tokens) * static_cast<double>(tiles.size()));
        return standIn(shape, at::kFloat);
    }
    const Tensor video = at::empty(shape);
    for (std::size_t first = 0; first < tiles.size(); first += inPass) {
        const std::vector<Tensor> decoded = decodeFrom(first);
        for (std::size_t own = 0; own < decoded.size(); own += grid.count()) {
            const auto stretch = static_cast<std::int64_t>((first + own) / grid.count());
            placeStretch(video, stretch * Vae::kChunkFrames,
                         grid.join(std::span(decoded).subspan(own, grid.count()), stride));
        }
    }
    return video.clamp_(-1, 1);
}

}  // namespace danlu::minimax
