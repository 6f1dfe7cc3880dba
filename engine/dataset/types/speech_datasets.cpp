#include <cmath>
#include <iomanip>
#include <sstream>

#include "base/text_files.h"
#include "dataset/item_name.h"
#include "dataset/manifest/conventions.h"
#include "dataset/manifest/folder.h"
#include "dataset/marks.h"
#include "dataset/parts/splits.h"
#include "dataset/sound/sound.h"
#include "dataset/speech/recording.h"
#include "dataset/types/dataset_type.h"

namespace danlu {
namespace {

constexpr double kSecondsInHour = 3600;

/// Those within a tag, such as the tone in "[hao3]", are not read out.
bool hasDigits(std::string_view transcript) {
    bool isInTag = false;
    for (std::size_t at = 0; at < transcript.size(); ++at) {
        const char character = transcript[at];
        if (character == '[' || character == '<') isInTag = true;
        if (character == ']' || character == '>') isInTag = false;
        const std::string_view wide = transcript.substr(at, 3);
        if (!isInTag && ((character >= '0' && character <= '9') || (wide >= "０" && wide <= "９"))) return true;
    }
    return false;
}

class RecordingScanner final : public ItemScanner {
public:
    void noteUnlisted(Dataset& dataset, const fs::path& manifest, std::span<const fs::path> unlisted) const override {
        noteFiles(dataset.notes, Message{"recordings_unlisted", {{"path", manifest.string()}}},
                  filesWhere(unlisted, isRecording));
    }

    void finishListing(Dataset& dataset, const Reading& reading) const override {
        checkCaptions(dataset);
        // Archives from Windows unpack to folders whose names are not UTF-8.
        for (DatasetItem& item : dataset.items) item.speaker = nameAsText(item.speaker, reading.encoding);
        applySplits(dataset, reading);
    }

    std::optional<Examination> examine(const DatasetItem& item, FileMemo& memo, RangeDecoder& decoder) const override {
        if (item.path.empty()) return std::nullopt;
        const RecordingFacts facts = probeRecording(item, memo, decoder);
        return Examination{.sound = SoundTrack{facts.rate, facts.channels, facts.seconds},
                           .contentHash = facts.contentHash,
                           .problems = problemsOfRecording(item, facts)};
    }

    /// A copy under another transcript may be the corrected one, so it still trains.
    void flagCopy(DatasetItem& item, const Copy& copy) const override {
        if (copy.hasSameCaption) return item.leaveOut(Message{"recording_duplicate", copy.names});
        item.problems.push_back(Message{"recording_repeated", copy.names});
    }
};

class RecordingFitter final : public ItemFitter {
public:
    void fit(DatasetItem& item, const Target& target, const MeasureCaption& measure) const override {
        if (!target.source.speaker.empty()) item.speaker = target.source.speaker;
        if (!item.sound) return;
        const double seconds = item.sound->seconds;
        const TimeRange range = rangeOf(item);
        item.usage.windows = {{.bucket = bucketOfLength(static_cast<int>(std::ceil(seconds * kVoiceFramesPerSecond))),
                               .startSeconds = range.startSeconds,
                               .seconds = range.seconds}};
        if (item.usable && hasDigits(item.caption))
            item.problems.push_back(Message{"transcript_has_digits", {{"path", labelOf(item)}}});
        if (!measure || item.caption.empty()) return;
        const std::optional<CaptionLength> length = item.usage.caption = measure(item.caption);
        if (!length || length->tokens <= length->limit || seconds > kLongestRecordingSeconds) return;
        // A transcript that is cut off would teach the model to say words that it was not given.
        item.leaveOut(Message{"transcript_past_limit",
                              {{"path", labelOf(item)}, {"tokens", length->tokens}, {"limit", length->limit}}});
    }
};

class RecordingReporter final : public ItemReporter {
public:
    void count(DatasetSummary& summary, const DatasetItem& item) const override {
        if (needsSplitting(item)) ++summary.needingSplit;
        if (!item.speaker.empty()) ++summary.speakers[item.speaker].listed;
        if (!item.usable) return;
        ++summary.durations.at(durationRangeOf(item));
        SpeakerTotal& total = summary.speakers[item.speaker];
        ++total.recordings;
        total.seconds += item.seconds();
        summary.seconds += item.seconds();
    }

    [[nodiscard]] Json keysOf(const DatasetItem& item) const override {
        const SoundTrack sound = item.sound.value_or(SoundTrack());
        return {{"mark_key", markKey(item.path, partOf(item))},
                {"speaker", item.speaker},
                {"sample_rate", sound.sampleRate},
                {"channels", sound.channels},
                {"start_seconds", rangeOf(item).startSeconds}};
    }

    [[nodiscard]] Json totalsOf(const DatasetSummary& summary) const override {
        Json speakers = Json::array();
        for (const auto& [name, total] : summary.speakers) {
            speakers.push_back(
                {{"name", name}, {"recordings", total.recordings}, {"hours", total.seconds / kSecondsInHour}});
        }
        return {{"hours", summary.seconds / kSecondsInHour}, {"speakers", speakers}};
    }

    [[nodiscard]] std::optional<SummaryTable> tabulate(const DatasetSummary& summary,
                                                       const DataSource* /*source*/) const override {
        SummaryTable table{Message{"cli.dataset.speakers"}, {8, 9, 6}};
        for (const auto& [name, total] : summary.speakers) {
            std::ostringstream hours;
            hours << std::fixed << std::setprecision(2) << total.seconds / kSecondsInHour;
            table.rows.push_back({hours.str(), asClock(total.seconds), std::to_string(total.recordings), name});
        }
        return table;
    }
};

}  // namespace

const DatasetType& speechDatasets() {
    static const RecordingScanner scanner;
    static const RecordingFitter fitter;
    static const RecordingReporter reporter;
    static const DatasetType type{&scanner, &fitter, &reporter};
    return type;
}

}  // namespace danlu
