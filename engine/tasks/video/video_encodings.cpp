#include "tasks/video/video_encodings.h"

#include <algorithm>

#include "dataset/dataset.h"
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

Json cutOfClipWithSound(const Sample& sample) {
    return {cutOfClip(sample), sample.sound.has_value()};
}

TensorMap encodeSampleSound(const SoundCodec& codec, const StereoSound& sound, const Placement& placement) {
    const Tensor samples = at::tensor(sound.samples).view({-1, SoundCodec::kChannels}).t().contiguous();
    return {{kSoundLatents, codec.encode(samples, placement)},
            {kHasSound, at::full({1}, sound.isSilent() ? 0.0 : 1.0)}};
}

MediaEncoding::Encode decodeClip(const VideoModel& model, bool mirrors, const Sample& sample, RangeDecoder& decoder) {
    const SoundCodec* codec = model.soundCodec();
    return [&model, codec, frames = decodeSampleFrames(sample, sample.bucket.frames, mirrors, decoder),
            sound = codec != nullptr ? decodeSampleSound(model, sample, mirrors, decoder) : StereoSound()](
               const Rank& rank, at::ScalarType type, const fs::path& entry) {
        rank.onDeviceOrCpu([&](at::Device device) {
            TensorMap media = model.encodeMedia(frames, {device, type});
            if (codec != nullptr) media.merge(encodeSampleSound(*codec, sound, {device, type}));
            saveCacheEntry(entry, std::move(media));
        });
    };
}

Json cutOfMask(const VideoModel& model, const Sample& sample) {
    const MaskTrack& mask = sample.picture.value().mask.value();
    return {cutOfClip(sample), model.noiseShape(sample.bucket), mask.isOpacity, mask.scaleAcross, mask.scaleDown,
            mask.timeScale};
}

/// Each place of the latents gets the mean of the pixels that it stands for.
MediaEncoding::Encode decodeMask(const VideoModel& model, const Sample& sample, RangeDecoder& /*decoder*/) {
    const SamplePicture& picture = sample.picture.value();
    const Bucket& bucket = sample.bucket;
    const Shape latents_CTHW = model.noiseShape(bucket);
    const int frames = picture.mask.value().moves ? bucket.frames : 1;
    MaskReader reader(picture.mask.value(), bucket, picture.fps, sample.startSeconds, picture.region);
    const Tensor sums = at::zeros({frames > 1 ? latents_CTHW[1] : 1, latents_CTHW[2], latents_CTHW[3]}, at::kDouble);
    std::map<int, int> spans;
    for (int frame = 0; frame < frames; ++frame) ++spans[model.latentFrameOf(frame)];
    for (int frame = 0; frame < frames; ++frame) {
        const int latent = model.latentFrameOf(frame);
        const Tensor levels = at::tensor(reader.levelsAt(frame)).view({1, bucket.height, bucket.width});
        sums[latent].add_(at::adaptive_avg_pool2d(levels.to(at::kDouble), sums.sizes().slice(1))[0],
                          1.0 / spans.at(latent));
    }
    return [mask = (sums / 255).to(at::kFloat)](const Rank& rank, at::ScalarType /*type*/, const fs::path& entry) {
        rank.onHost([&] { saveCacheEntry(entry, {{"mask", mask}}); });
    };
}

}  // namespace

Frames decodeSampleFrames(const Sample& sample, int count, bool mirrors, RangeDecoder& decoder) {
    const SamplePicture& picture = sample.picture.value();
    Frames frames = decoder.frames(sample.path, {count, sample.bucket.height, sample.bucket.width}, picture.fps,
                                   sample.startSeconds, picture.region);
    if (mirrors) mirror(frames);
    return frames;
}

StereoSound decodeSampleSound(const VideoModel& model, const Sample& sample, bool mirrors, RangeDecoder& decoder) {
    const SoundCodec& codec = *model.soundCodec();
    const SoundCut cut{.startSeconds = sample.startSeconds,
                       .rate = codec.rate(),
                       .length = codec.samplesFor(sample.bucket.frames),
                       .speed = model.geometry().fpsWithSound / sample.picture.value().fps};
    if (!sample.sound) return {cut.rate, std::vector<float>(SoundCodec::kChannels * cut.length)};
    StereoSound sound = decoder.clipSound(sample.path, cut);
    if (mirrors) sound.swapSides();
    return sound;
}

LazyVideoEncodings encodingsOf(const VideoModel& model) {
    return std::async(std::launch::deferred, [&model] {
        std::string identity = model.mediaIdentity();
        const SoundCodec* sound = model.soundCodec();
        if (sound != nullptr) identity += c10::str(" ", sound->identity(), " ", kClipSoundVersion);
        const auto cutOf = sound != nullptr ? cutOfClipWithSound : cutOfClip;
        const std::string textIdentity = model.textIdentity();
        return VideoEncodings{
            {textIdentity, std::bind_front(&VideoModel::encodeTexts, &model)},
            // A picture is as long as many captions.
            {.identity = c10::str(textIdentity, " with start ", kDecodingVersion), .mostInPass = kTextsPerPass},
            {identity, cutOf, std::bind_front(decodeClip, std::cref(model), false)},
            {identity + " mirrored", cutOf, std::bind_front(decodeClip, std::cref(model), true)},
            {"mask 1", std::bind_front(cutOfMask, std::cref(model)), std::bind_front(decodeMask, std::cref(model))}};
    });
}

}  // namespace danlu
