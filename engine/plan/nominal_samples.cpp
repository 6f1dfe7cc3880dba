#include "plan/nominal_samples.h"

#include "dataset/buckets/resolutions.h"
#include "dataset/dataset.h"
#include "dataset/sound/sound.h"

namespace danlu {

SampleSet nominalSamples(const Job& job, const Model& model) {
    constexpr int kCaptionWords = 512;
    std::string caption;
    for (int word = 0; word < kCaptionWords; ++word) caption += "a ";

    const DataSource& source = job.data.front();
    const Geometry geometry = model.geometry();
    SampleSet set;
    if (model.medium() != Medium::Video) {
        constexpr auto kLongestRecording = static_cast<int>(kLongestRecordingSeconds) * kVoiceFramesPerSecond;
        const int length = model.medium() == Medium::Text ? source.maxTokens : kLongestRecording;
        // About what is said in that time.
        caption.resize(caption.size() / 4);
        set.training.push_back({.caption = caption, .bucket = Bucket::sequence(length), .length = length});
    }
    for (const BucketRule& rule : source.bucketRules) {
        if (rule.keep == 0) continue;
        const auto resolution = std::ranges::find(allResolutions(), rule.resolution, &Resolution::name);
        const Resolution::Size size = std::ranges::max(
            resolution->sizes, {}, [](const Resolution::Size& each) { return each.height * each.width; });
        const int step = geometry.trimsSides ? 1 : geometry.sideMultiple;
        const Bucket bucket{(rule.frames - 1) / geometry.frameStride * geometry.frameStride + 1,
                            size.height / step * step, size.width / step * step};
        set.training.push_back({.caption = caption, .bucket = bucket, .chance = BucketChance{.batch = rule.batch}});
    }
    if (set.training.empty()) {
        const PictureTrack ample{.width = source.width,
                                 .height = source.height,
                                 .frames = source.frames,
                                 .seconds = (source.frames + 1) / source.fps};
        set.training.push_back({.caption = caption, .bucket = chooseBucket(ample, source, geometry)});
    }
    set.validation.assign(job.validationSamples, set.largest());
    return set;
}

}  // namespace danlu
