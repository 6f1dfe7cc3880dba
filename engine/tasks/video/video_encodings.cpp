#include "tasks/video/video_encodings.h"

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

MediaEncoding::Encode decodeClip(const VideoModel& model, const Sample& sample, RangeDecoder& decoder) {
    return [&model, frames = decoder.frames(sample.path, sample.bucket, sample.picture.value().fps, sample.startSeconds,
                                            sample.picture.value().region)](const Rank& rank, at::ScalarType type,
                                                                            const fs::path& entry) {
        rank.onDeviceOrCpu(
            [&](at::Device device) { saveCacheEntry(entry, model.encodeMedia(frames, {device, type})); });
    };
}

}  // namespace

LazyVideoEncodings encodingsOf(const VideoModel& model) {
    return std::async(std::launch::deferred, [&model] {
        return VideoEncodings{{model.textIdentity(), std::bind_front(&VideoModel::encodeTexts, &model)},
                              {model.mediaIdentity(), cutOfClip, std::bind_front(decodeClip, std::cref(model))}};
    });
}

}  // namespace danlu
