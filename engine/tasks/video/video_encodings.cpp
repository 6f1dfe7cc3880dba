#include "tasks/video/video_encodings.h"

#include <algorithm>

#include "dataset/masks/mask_reader.h"
#include "dataset/media/range_decoder.h"
#include "prepare/cache_entry.h"

namespace danlu {
namespace {

Json cutOfClip(const Sample& sample) {
    Json cut{sample.bucket.frames, sample.bucket.height, sample.bucket.width, sample.picture.value().fps};
    // Checkpoints and caches know a clip that is taken from its start by a key without the start.
    if (sample.startSeconds > 0) cut.push_back(sample.startSeconds);
    if (const std::optional<Crop>& region = sample.picture.value().region)
        cut.push_back({region->left, region->top, region->width, region->height});
    return cut;
}

void mirror(Frames& frames) {
    const std::ptrdiff_t rowBytes = std::ptrdiff_t{3} * frames.width;
    for (auto row = frames.rgb_THWC.begin(); row != frames.rgb_THWC.end(); row += rowBytes) {
        for (auto left = row, right = row + rowBytes - 3; left < right; left += 3, right -= 3)
            std::swap_ranges(left, left + 3, right);
    }
}

MediaEncoding::Encode decodeClip(const VideoModel& model, bool mirrors, const Sample& sample, RangeDecoder& decoder) {
    const SamplePicture& picture = sample.picture.value();
    Frames decoded = decoder.frames(sample.path, sample.bucket, picture.fps, sample.startSeconds, picture.region);
    if (mirrors) mirror(decoded);
    return [&model, frames = std::move(decoded)](const Rank& rank, at::ScalarType type, const fs::path& entry) {
        rank.onDeviceOrCpu(
            [&](at::Device device) { saveCacheEntry(entry, model.encodeMedia(frames, {device, type})); });
    };
}

Json cutOfMask(const VideoModel& model, const Sample& sample) {
    const MaskTrack& mask = sample.picture.value().mask.value();
    return {cutOfClip(sample), model.noiseShape(sample.bucket), mask.isOpacity, mask.scaleAcross, mask.scaleDown,
            mask.timeScale};
}

/// Each place of the latents gets the mean of the pixels that it stands for. The first latent frame is the first frame
/// alone, and each later one has as many as the model's stride.
MediaEncoding::Encode decodeMask(const VideoModel& model, const Sample& sample, RangeDecoder& /*decoder*/) {
    const SamplePicture& picture = sample.picture.value();
    const Bucket& bucket = sample.bucket;
    const Shape latents_CTHW = model.noiseShape(bucket);
    const int stride = model.geometry().frameStride;
    const int frames = picture.mask.value().moves ? bucket.frames : 1;
    MaskReader reader(picture.mask.value(), bucket, picture.fps, sample.startSeconds, picture.region);
    const Tensor sums = at::zeros({frames > 1 ? latents_CTHW[1] : 1, latents_CTHW[2], latents_CTHW[3]}, at::kDouble);
    for (int frame = 0; frame < frames; ++frame) {
        const Tensor levels = at::tensor(reader.levelsAt(frame)).view({1, bucket.height, bucket.width});
        sums[(frame + stride - 1) / stride].add_(
            at::adaptive_avg_pool2d(levels.to(at::kDouble), sums.sizes().slice(1))[0], frame > 0 ? 1.0 / stride : 1.0);
    }
    return [mask = (sums / 255).to(at::kFloat)](const Rank& rank, at::ScalarType /*type*/, const fs::path& entry) {
        rank.onHost([&] { saveCacheEntry(entry, {{"mask", mask}}); });
    };
}

}  // namespace

LazyVideoEncodings encodingsOf(const VideoModel& model) {
    return std::async(std::launch::deferred, [&model] {
        const std::string identity = model.mediaIdentity();
        return VideoEncodings{
            {model.textIdentity(), std::bind_front(&VideoModel::encodeTexts, &model)},
            {identity, cutOfClip, std::bind_front(decodeClip, std::cref(model), false)},
            {identity + " mirrored", cutOfClip, std::bind_front(decodeClip, std::cref(model), true)},
            {"mask 1", std::bind_front(cutOfMask, std::cref(model)), std::bind_front(decodeMask, std::cref(model))}};
    });
}

}  // namespace danlu
