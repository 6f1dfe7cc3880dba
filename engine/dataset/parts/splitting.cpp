#include "dataset/parts/splitting.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "dataset/file_memo.h"
#include "dataset/item_name.h"
#include "dataset/media/probe.h"
#include "dataset/parts/part_marks.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/splits_file.h"
#include "dataset/problems.h"
#include "dataset/scenes/scene_detection.h"
#include "dataset/speech/division.h"

namespace danlu {
namespace {

Split splitAtPauses(const DatasetItem& item) {
    const TimeRange range = rangeOf(item);
    Split split{sizeOnDisk(item.path), item.caption,
                divideAtPauses(Loudness::of(item.path, range.startSeconds, range.seconds), item.caption)};
    for (FilePart& part : split.parts) {
        part.fromSeconds += range.startSeconds;
        part.toSeconds += range.startSeconds;
    }
    return split;
}

struct SplitCancelled {};

/// It has no parts if the video is one shot.
Split splitAtScenes(const DatasetItem& video, FileMemo& memo, const std::function<bool(double)>& goesOn) {
    const auto detect = [&] {
        Json found = Json::array();
        const auto checkCancelled = [&](double seconds) {
            if (!goesOn(seconds)) throw SplitCancelled();
        };
        for (const FilePart& scene : detectScenes(video.path, checkCancelled))
            found.push_back(
                {scene.fromSeconds, scene.toSeconds, scene.withinBars ? jsonOf(*scene.withinBars) : Json()});
        return found;
    };
    Split split{sizeOnDisk(video.path)};
    for (const Json& entry : memo.recall(video.path, detect)) {
        FilePart& scene = split.parts.emplace_back(FilePart{entry.at(0), entry.at(1)});
        if (!entry.at(2).is_null()) scene.withinBars = cropIn(entry.at(2));
    }
    return split;
}

Message splitFailure(const DatasetItem& item, const std::exception& error) {
    return {"split_failed", {{"path", labelOf(item)}, {"reason", describe(error)}}};
}

/// The files of splits are read only now, so that edits made during the search are not in the way.
void addChanges(Splitting& outcome, std::vector<std::pair<const DatasetItem*, Split>> found) {
    SplitsEdit edit;
    std::vector<MarkEdit> marks;
    for (auto& [item, split] : found) {
        try {
            Splits& splits = edit.beside(item->path);
            const std::string name = splitNameOf(*item);
            splits.retire(name);
            splits.restoreKept(name, split);
            if (split.parts.empty()) continue;
            std::ranges::move(marksAfterCutting(*item, {}, split.parts), std::back_inserter(marks));
            ++outcome.files;
            outcome.parts += static_cast<int>(split.parts.size());
            splits.current[name] = std::move(split);
        } catch (const InputError& error) {
            outcome.failures.push_back(splitFailure(*item, error));
        }
    }
    // The marks go first, so that a kill between the two cannot let an excluded stretch train.
    outcome.changes = changesFor(marks);
    std::ranges::move(edit.changes(), std::back_inserter(outcome.changes));
}

}  // namespace

bool canBeSplit(const DatasetItem& item) {
    if (hasProblem(item, ProblemKind::DamagedMarks)) return false;
    return needsSplitting(item) || (item.picture && item.hasDuration() && !item.marks.excluded && !isPartOfSplit(item));
}

Splitting findSplits(std::span<const DatasetItem> items, const SplitProgress& progress) {
    double total = 0;
    for (const DatasetItem& item : items) total += canBeSplit(item) ? item.seconds() : 0;
    Splitting outcome;
    std::vector<std::pair<const DatasetItem*, Split>> found;
    std::map<fs::path, FileMemo> memos;
    const std::string question = "scenes-" + std::to_string(kSceneDetectionVersion) + "-" + probeVersion();
    double done = 0;
    const auto goesOn = [&](double seconds) {
        outcome.isCancelled = outcome.isCancelled || (progress && !progress(std::min(done + seconds, total), total));
        return !outcome.isCancelled;
    };
    for (const DatasetItem& item : items) {
        if (!canBeSplit(item)) continue;
        if (!goesOn(0)) break;
        try {
            const fs::path folder = item.path.parent_path();
            found.emplace_back(
                &item, item.picture
                           ? splitAtScenes(item, memos.try_emplace(folder, folder, question).first->second, goesOn)
                           : splitAtPauses(item));
        } catch (const std::runtime_error& error) {
            outcome.failures.push_back(splitFailure(item, error));
        } catch (const SplitCancelled&) {
            break;
        }
        done += item.seconds();
    }
    addChanges(outcome, std::move(found));
    return outcome;
}

}  // namespace danlu
