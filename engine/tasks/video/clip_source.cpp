#include "tasks/video/clip_source.h"

#include <algorithm>

#include "dataset/buckets/resolutions.h"
#include "dataset/data_defaults.h"
#include "dataset/edit/dialogue.h"
#include "dataset/item_name.h"
#include "nn/shape_kernels.h"
#include "tasks/video/clip_advice.h"
#include "tasks/video/clip_examples.h"
#include "tasks/video/video_goals.h"

namespace danlu {
namespace {

/// The Sample::overhead of a clip, in pixels, which is mostly its caption. Only clips under a bucket table are packed.
constexpr std::int64_t kClipOverhead = std::int64_t{256} * 256;

bool windowsOverlap(const Sample& one, const Sample& other) {
    // A window ends just under half a frame after its last one, so a scene that merely follows it does not count.
    const auto endOf = [](const Sample& clip) {
        return clip.startSeconds + (clip.bucket.frames - 0.52) / clip.picture.value().fps;
    };
    return one.startSeconds < endOf(other) && other.startSeconds < endOf(one);
}

/// It hears an item's first window. A scene without a caption of its own has that of its whole video.
bool wasHeardByTranscriber(const DatasetItem& item, const Window& window) {
    return !item.defaultCaption && window.startSeconds == item.usage.windows.front().startSeconds;
}

Bucket largestBucketOf(const BucketRule& rule, const Geometry& geometry) {
    const auto resolution = std::ranges::find(allResolutions(), rule.resolution, &Resolution::name);
    const Resolution::Size size =
        std::ranges::max(resolution->sizes, {}, [](const Resolution::Size& each) { return each.height * each.width; });
    const int step = geometry.trimsSides ? 1 : geometry.sideMultiple;
    return {geometry.lengthWithin(rule.frames), size.height / step * step, size.width / step * step};
}

class ClipSource final : public SampleSource {
public:
    ClipSource(const VideoModel& model, LazyVideoEncodings encodings)
        : m_model(&model), m_encodings(std::move(encodings)) {}

    [[nodiscard]] Json fitDefaults(Json defaults, const JobFile& file) const override {
        const Geometry geometry = m_model->geometry();
        defaults = defaultsForGoal(std::move(defaults), file, geometry);
        if (m_model->medium() == Medium::Image) return sizedForStills(std::move(defaults), file);
        return cappedByDatasets(std::move(defaults), file, geometry);
    }

    void addSamples(SampleSet& set, const Dataset& dataset, const DataSource& source,
                    const Progress& /*progress*/) const override {
        for (const DatasetItem& item : dataset.items) {
            if (!item.usable) continue;
            const std::size_t first = set.training.size();
            for (const Window& window : item.usage.windows) {
                Sample& sample = set.training.emplace_back(sampleOfWindow(item, window, source));
                sample.picture = {item.usage.fps,     source.frameInterval, item.usage.region, item.mask,
                                  source.maskOutside, source.flip,          source.captions};
                if (window.hasSound) sample.sound = SampleSound{.seconds = window.bucket.frames / item.usage.fps};
                if (source.captions.linesAreAlternatives) {
                    for (const std::string& further : item.furtherCaptions) sample.caption += '\n' + further;
                }
                if (item.usage.trainsSound && !wasHeardByTranscriber(item, window))
                    sample.caption = withoutAddedDialogue(std::move(sample.caption));
                if (item.segment) {
                    // Each scene is held out by itself, since one video may be all there is.
                    sample.item = {sample.item.name + partOf(item), item.path, item.captionPlace.row};
                    sample.label += placeInFile(item);
                }
                if (!sample.chance) continue;
                sample.chance->item = first;
                sample.overhead = kClipOverhead;
            }
        }
    }

    void finish(SampleSet& set) const override {
        dropCopiesOfHeldOut(set, windowsOverlap);
        // Previews take their prompt and their start image from the first sample.
        std::ranges::stable_partition(set.training, [](const Sample& each) { return each.role == SourceRole::Teach; });
        const auto stills = std::ranges::count(set.training, 1, [](const Sample& each) { return each.bucket.frames; });
        if (stills > 0 && m_model->startImage() == StartImage::Required)
            set.warnings.push_back({"start_of_still", {{"count", stills}}});
        if (m_model->soundCodec() != nullptr &&
            std::ranges::none_of(set.training, [](const Sample& each) { return each.sound.has_value(); }))
            set.warnings.push_back({"sound_in_none", {{"silent", countItems(set.training)}}});
    }

    ExampleReader encode(SampleSet& set, const EncodingContext& context) const override {
        const VideoEncodings& encodings = m_encodings.get();
        std::vector<std::string> captions = set.captions();
        if (context.job->draws.captionDropout > 0 || context.job->draws.guidance > 1) captions.emplace_back();
        std::ranges::copy(context.previewCaptions, std::back_inserter(captions));
        context.cache.addCaptions(*context.pool, encodings.captions, std::move(captions), context.captionProgress);
        encodeClips(set, encodings, context);
        if (m_model->textsReadStart()) encodeStartCaptions(set, *m_model, encodings, context);
        const auto load = [model = m_model, cache = context.cache, encodings](const Draw& draw) {
            return loadClipExample(draw, *model, cache, encodings);
        };
        // Loading a clip is nothing but reading the cache.
        return {.load = load, .prefetch = load};
    }

    [[nodiscard]] SampleSet nominal(const Job& job) const override {
        constexpr int kCaptionWords = 512;
        const std::string caption = nominalCaption(kCaptionWords);
        const Geometry geometry = m_model->geometry();
        const DataSource& source = job.data.front();
        SampleSet set;
        for (const BucketRule& rule : source.bucketRules) {
            if (rule.keep == 0) continue;
            set.training.push_back({.caption = caption,
                                    .bucket = largestBucketOf(rule, geometry),
                                    .overhead = kClipOverhead,
                                    .chance = BucketChance{.batch = rule.batch}});
        }
        for (const int side : source.resolutions) {
            const int allowed = side / geometry.sideMultiple * geometry.sideMultiple;
            set.training.push_back({.caption = caption, .bucket = {1, allowed, allowed}});
        }
        if (set.training.empty()) {
            const PictureTrack ample{.width = source.width,
                                     .height = source.height,
                                     .frames = source.frames,
                                     .seconds = source.fps > 0 ? (source.frames + 1) / source.fps : 0};
            set.training.push_back({.caption = caption, .bucket = chooseBucket(ample, source, geometry)});
        }
        set.validation.assign(job.validationSamples, set.largest());
        return set;
    }

    [[nodiscard]] EncodingNeeds encodingNeeds() const override {
        const auto captions = [model = m_model](std::span<const std::string> texts, const Placement& placement) {
            std::ignore = model->encodeTexts(texts, placement);
        };
        const auto media = [model = m_model](const Bucket& bucket, const Placement& placement) {
            const Frames withoutPixels{bucket.frames, bucket.height, bucket.width, 1};
            std::ignore = model->encodeMedia(withoutPixels, placement);
            if (const SoundCodec* sound = model->soundCodec()) {
                const Shape samples{SoundCodec::kChannels, sound->samplesFor(bucket.frames)};
                std::ignore = sound->encode(standIn(samples, at::kFloat), placement);
            }
        };
        return {.onDevice = DeviceEncoders{captions, media},
                .decodedBytes = [](const Bucket& bucket) { return 3 * pixelsIn(bucket); }};
    }

    [[nodiscard]] std::vector<PlanAdvice> adviseSmaller(const Shortfall& shortfall) const override {
        return adviseSmallerClips(shortfall, m_model->geometry());
    }

private:
    const VideoModel* m_model;
    LazyVideoEncodings m_encodings;
};

}  // namespace

std::unique_ptr<SampleSource> makeClipSource(const VideoModel& model, LazyVideoEncodings encodings) {
    return std::make_unique<ClipSource>(model, std::move(encodings));
}

}  // namespace danlu
