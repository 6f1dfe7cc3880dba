#include "dataset/media/range_decoder.h"
#include "prepare/cache_entry.h"
#include "tasks/speech/speech_task.h"
#include "tasks/speech/voices.h"

namespace danlu {
namespace {

/// A recording's bucket depends on the other recordings and does not change what is encoded, so it is left out.
Json cutOfRecording(const Sample& sample) {
    return {sample.startSeconds, sample.sound.value().seconds, kRecordingVersion};
}

MediaEncoding::Encode decodeRecording(const VoiceModel& model, const Sample& sample, RangeDecoder& decoder) {
    return [&model, sound = decoder.sound(sample.path, sample.startSeconds, sample.sound.value().seconds)](
               const Rank& rank, at::ScalarType /*type*/, const fs::path& entry) {
        rank.onHost([&] { saveCacheEntry(entry, model.encodeRecording(sound)); });
    };
}

class RecordingSource final : public SampleSource {
public:
    explicit RecordingSource(const VoiceModel& model) : m_model(&model) {}

    void addSamples(SampleSet& set, const Dataset& dataset, const DataSource& source,
                    const Progress& /*progress*/) const override {
        for (const DatasetItem& item : dataset.items) {
            if (!item.usable) continue;
            for (const Window& window : item.usage.windows) {
                Sample& sample = set.training.emplace_back(sampleOfWindow(item, window, source));
                const bool isPart = window.seconds > 0;
                const double seconds = isPart ? window.seconds : item.seconds() - window.startSeconds;
                sample.length = static_cast<int>(std::ceil(seconds * kVoiceFramesPerSecond));
                sample.overhead = kSequenceOverhead;
                sample.sound = {window.seconds, source.speaker.empty() ? item.speaker : source.speaker};
                // Each part of a file counts as an item and goes by its words, since one book may be all there is.
                if (isPart) sample.item = {sample.caption, item.path, item.captionPlace.row};
            }
        }
    }

    void finish(SampleSet& set) const override {
        dropCopiesOfHeldOut(set, [](const Sample& /*one*/, const Sample& /*other*/) { return true; });
        tightenLargestBuckets(set);
        set.validatesAtEveryLevel = false;
    }

    ExampleReader encode(SampleSet& set, const EncodingContext& context) const override {
        encodeMedia(
            set, {m_model->recordingIdentity(), cutOfRecording, std::bind_front(decodeRecording, std::cref(*m_model))},
            context);
        averageSpeakerVectors(set);
        const auto load = [model = m_model](const Draw& draw) {
            const Sample& sample = *draw.sample;
            TensorMap media = EncodingCache::media(sample);
            media[kSpeakerVector] = sample.sound.value().speakerVector;
            return exampleOf(draw, std::move(media), model->encodeTranscript(sample.caption));
        };
        return {.load = load, .prefetch = [](const Draw& draw) { std::ignore = EncodingCache::media(*draw.sample); }};
    }

    [[nodiscard]] SampleSet nominal(const Job& job) const override {
        // About this much is said in the longest recording.
        constexpr int kTranscriptWords = 128;
        constexpr int kLength = static_cast<int>(kLongestRecordingSeconds) * kVoiceFramesPerSecond;
        const Sample longest{.caption = nominalCaption(kTranscriptWords),
                             .bucket = Bucket::sequence(kLength),
                             .length = kLength,
                             .overhead = kSequenceOverhead};
        return {.training = {longest},
                .validation = std::vector(job.validationSamples, longest),
                .validatesAtEveryLevel = false};
    }

    [[nodiscard]] EncodingNeeds encodingNeeds() const override { return {}; }

private:
    const VoiceModel* m_model;
};

}  // namespace

std::unique_ptr<SampleSource> makeRecordingSource(const VoiceModel& model) {
    return std::make_unique<RecordingSource>(model);
}

}  // namespace danlu
