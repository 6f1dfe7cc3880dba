#include "dataset/report.h"

#include <algorithm>
#include <set>

#include "dataset/marks.h"
#include "dataset/types/dataset_type.h"

namespace danlu {
namespace {

Json sizeOf(const Bucket& bucket) {
    return {{"width", bucket.width}, {"height", bucket.height}, {"frames", bucket.frames}};
}

Json reportOf(const Draft& draft) {
    return {{"model", draft.model},
            {"confidence", draft.confidence ? Json(*draft.confidence) : Json()},
            {"no_speech", draft.foundNoSpeech},
            {"replaced", draft.replaced}};
}

Json reportOf(const DatasetItem& item) {
    const Usage& usage = item.usage;
    const PictureTrack picture = item.picture.value_or(PictureTrack());
    Json windows = Json::array();
    for (const Window& window : usage.windows) {
        if (!item.picture) break;
        Json& entry = windows.emplace_back(sizeOf(window.bucket));
        entry["start_seconds"] = window.startSeconds;
        entry["crop"] = jsonOf(centreCrop(picture.width, picture.height, window.bucket, usage.region));
    }
    return {{"path", item.path.string()},
            {"caption", item.trainedCaption()},
            {"draft", item.draft ? reportOf(*item.draft) : Json()},
            {"usable", item.usable},
            {"problems", item.problems},
            {"width", picture.width},
            {"height", picture.height},
            {"frames", picture.frames},
            {"seconds", item.seconds()},
            {"excluded", item.marks.excluded},
            {"held_out", item.marks.heldOut},
            {"usable_frames", usage.usableFrames},
            {"fps", usage.fps},
            {"windows", std::move(windows)},
            {"repeats", usage.repeats},
            {"tokens", usage.caption ? Json(usage.caption->tokens) : Json()},
            {"token_limit", usage.caption ? Json(usage.caption->limit) : Json()}};
}

void countProblems(DatasetSummary& summary, const DatasetItem& item) {
    std::set<ProblemKind> kinds;
    for (const Message& problem : item.problems) kinds.insert(kindOf(problem));
    for (const ProblemKind kind : kinds) ++summary.problems[kind];
    if (needsAttention(item)) ++summary.needingAttention;
    if (item.usable || item.problems.empty()) return;
    ++summary.leftOut[item.marks.excluded ? ProblemKind::Excluded : kindOf(item.problems.front())];
}

}  // namespace

int durationRangeOf(const DatasetItem& item) {
    if (!item.hasDuration()) return 0;
    // Containers round their time stamps, and a clip of 2 s should not count as shorter.
    return 1 +
           static_cast<int>(std::ranges::upper_bound(kDurationEdges, item.seconds() + 0.01) - kDurationEdges.begin());
}

DatasetSummary DatasetSummary::of(const Dataset& dataset) {
    DatasetSummary summary;
    for (const DatasetItem& item : dataset.items) {
        countProblems(summary, item);
        if (item.marks.isTrimmed()) ++summary.trimmed;
        if (item.draft && !item.caption.empty()) ++summary.drafts;
        if (item.usable) ++summary.usable;
        if (item.usable && item.marks.heldOut) ++summary.heldOut;
        dataset.type->reporter->count(summary, item);
    }
    return summary;
}

std::optional<Message> DatasetSummary::describeLeftOut() const {
    int count = 0;
    std::vector<Message> reasons;
    for (const auto& [kind, items] : leftOut) {
        count += items;
        reasons.push_back(Message{"count_of_kind", {{"kind", labelOf(kind)}, {"count", items}}});
    }
    if (count == 0) return std::nullopt;
    return Message{"items_left_out", {{"count", count}, {"total", count + usable}, {"reasons", reasons}}};
}

std::optional<Message> DatasetSummary::describeSound() const {
    if (withSound + pictureOnly == 0) return std::nullopt;
    const char* code = withSound == 0 ? "sound_in_none" : pictureOnly == 0 ? "sound_in_all" : "sound_in_some";
    return Message{code, {{"count", withSound}, {"silent", pictureOnly}}};
}

Json datasetReport(const Dataset& dataset) {
    const DatasetSummary summary = DatasetSummary::of(dataset);
    Json report{{"format", dataset.format},    {"usable", summary.usable},
                {"held_out", summary.heldOut}, {"notes", dataset.notes},
                {"problems", Json::object()},  {"buckets", Json::array()},
                {"durations", Json::array()},  {"images", summary.durations.front()},
                {"items", Json::array()}};
    for (const auto& [kind, count] : summary.problems) report["problems"][nameOf(kind)] = count;
    for (const auto& [bucket, count] : summary.buckets)
        report["buckets"].emplace_back(sizeOf(bucket))["samples"] = count;
    for (int range = 1; range < kDurationRanges; ++range) {
        const int from = range == 1 ? 0 : kDurationEdges.at(range - 2);
        report["durations"].push_back({{"from_seconds", from}, {"clips", summary.durations.at(range)}});
    }
    const ItemReporter& reporter = *dataset.type->reporter;
    for (const DatasetItem& item : dataset.items)
        report["items"].emplace_back(reportOf(item)).update(reporter.keysOf(item));
    report["drafts"] = summary.drafts;
    report["medium"] = nameOf(dataset.medium());
    report.update(reporter.totalsOf(summary));
    return report;
}

}  // namespace danlu
