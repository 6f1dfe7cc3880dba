#include "dataset/speech/recording.h"

#include <algorithm>
#include <cmath>

#include "dataset/item_name.h"
#include "dataset/sound/sound.h"
#include "dataset/speech/loudness.h"

namespace danlu {
namespace {

double inTenths(double value) {
    return std::round(value * 10) / 10;
}

}  // namespace

RecordingFacts probeRecording(const DatasetItem& item, FileMemo& memo, RangeDecoder& decoder) {
    const TimeRange range = rangeOf(item);
    const auto find = [&] {
        Loudness loudness;
        decoder.listen(item.path, range.startSeconds, range.seconds,
                       [&](SoundReader& reader) { loudness = Loudness::of(reader); });
        int longest = 0;
        for (const Stretch& pause : loudness.pauses(1)) longest = std::max(longest, pause.length());
        return Json{loudness.rate,
                    loudness.channels,
                    loudness.seconds,
                    loudness.contentHash,
                    loudness.clipped,
                    loudness.isSilent(),
                    static_cast<double>(longest) / Loudness::kStepsPerSecond};
    };
    const Json known = memo.recall(item.path, find, toLine(Json{range.startSeconds, range.seconds, kRecordingVersion}));
    return {known.at(0), known.at(1), known.at(2), known.at(3), known.at(4), known.at(5), known.at(6)};
}

std::vector<Message> problemsOfRecording(const DatasetItem& item, const RecordingFacts& facts) {
    constexpr double kShortestSeconds = 0.1;
    constexpr double kLongestPauseSeconds = 2;
    constexpr double kMostClipped = 0.0005;
    std::vector<Message> problems;
    const auto add = [&](Message problem) {
        problem.arguments["path"] = labelOf(item);
        problems.push_back(std::move(problem));
    };
    if (facts.seconds < kShortestSeconds) {
        add(Message{"recording_too_short", {{"limit", kShortestSeconds}}});
    } else if (facts.isSilent) {
        add(Message{"recording_silent"});
    } else if (facts.seconds > kLongestRecordingSeconds) {
        add(Message{
            "recording_too_long",
            {{"seconds", std::ceil(facts.seconds * 10) / 10}, {"limit", std::lround(kLongestRecordingSeconds)}}});
    } else if (facts.longestPause > kLongestPauseSeconds) {
        add(Message{"recording_long_pause", {{"seconds", inTenths(facts.longestPause)}}});
    }
    if (facts.clipped > kMostClipped) add(Message{"recording_clipped", {{"percent", inTenths(100 * facts.clipped)}}});
    if (facts.rate < kLeastGoodSampleRate) {
        add(Message{"recording_low_rate", {{"rate", facts.rate}, {"least", kLeastGoodSampleRate}}});
    }
    return problems;
}

}  // namespace danlu
