#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/error.h"
#include "base/words.h"
#include "dataset/buckets/cutting.h"
#include "dataset/data_defaults.h"
#include "dataset/item_name.h"
#include "dataset/manifest/conventions.h"
#include "dataset/manifest/folder.h"
#include "dataset/marks.h"
#include "dataset/masks/mask_check.h"
#include "dataset/masks/mask_files.h"
#include "dataset/media/probe.h"
#include "dataset/parts/splits.h"
#include "dataset/types/dataset_type.h"

namespace danlu {
namespace {

/// Narrows what was found in a file to one of its scenes.
void narrowToScene(Examination& found, const DatasetItem& scene) {
    PictureTrack& picture = *found.picture;
    const TimeRange range = rangeOf(scene);
    const double seconds = std::min(range.seconds, picture.seconds - range.startSeconds);
    if (seconds <= 0) {
        found.picture.reset();
        return found.problems.push_back(Message{"scene_past_end", {{"path", labelOf(scene)}}});
    }
    // Even a scene of one frame is no still, which would be read from the start of its file.
    picture.frames = std::max(2, static_cast<int>(std::lround(seconds * picture.fps())));
    picture.seconds = seconds;
    if (scene.sceneWithinBars) picture.withinBars = scene.sceneWithinBars;
}

class ClipScanner final : public ItemScanner {
public:
    void noteUnlisted(Dataset& dataset, const fs::path& manifest, std::span<const fs::path> unlisted) const override {
        noteFiles(dataset.notes, Message{"media_unlisted", {{"path", manifest.string()}}},
                  filesWhere(unlisted, isVisual));
        noteFiles(dataset.notes, Message{"sounds_among_clips"}, filesWhere(unlisted, isRecording));
    }

    void readFolderNames(Dataset& dataset, const fs::path& folder) const override {
        readFolderRepeats(dataset, folder);
    }

    void finishListing(Dataset& dataset, const Reading& reading) const override {
        const std::vector<fs::path> withLines = checkCaptions(dataset, reading.hasTrigger);
        if (reading.linesAreAlternatives) {
            std::erase_if(dataset.notes, [](const Message& note) { return note.code == "captions_several"; });
        } else {
            noteFiles(dataset.notes, Message{"captions_with_lines"}, withLines);
        }
        applySplits(dataset, reading);
        pairMasks(dataset, reading.masks);
        if (reading.caption) giveDefaultCaption(dataset, *reading.caption);
    }

    std::optional<Examination> examine(const DatasetItem& item, FileMemo& memo,
                                       RangeDecoder& /*decoder*/) const override {
        const fs::path& file = item.path;
        if (file.empty()) return std::nullopt;
        if (mediaKind(file) == MediaKind::Unsupported)
            throw InputError("media_unsupported", {{"path", file.string()}, {"kind", file.extension().string()}});
        const MediaFacts facts = memo.recall(file, [&] { return Json(probeMedia(file)); });
        Examination found{.picture = PictureTrack{facts.width, facts.height, facts.frames, facts.seconds,
                                                  facts.withinBars, facts.seconds},
                          .contentHash = facts.contentHash};
        const Json where{{"path", file.string()}};
        if (facts.hdr) found.remarks.push_back(Message{"media_hdr", where});
        if (facts.interlaced) found.remarks.push_back(Message{"media_interlaced", where});
        if (facts.losesProfile) found.remarks.push_back(Message{"media_profile_lost", where});
        if (item.mask) examineMask(item, memo, found);
        if (isPartOfSplit(item)) narrowToScene(found, item);
        return found;
    }

    /// A copy under another caption may be meant, so it still trains.
    void flagCopy(DatasetItem& item, const Copy& copy) const override {
        if (copy.hasSameCaption) return item.leaveOut(Message{"media_duplicate", copy.names});
        item.problems.push_back(Message{"media_repeated", copy.names});
    }
};

class ClipFitter final : public ItemFitter {
public:
    /// Five seconds at 480p are a common size among video models.
    [[nodiscard]] Json defaultsWithoutModel() const override {
        return {{"data.width", 832}, {"data.height", 480}, {"data.frames", 81}, {"data.fps", 16}};
    }

    [[nodiscard]] Json fitDefaults(Json defaults, const JobFile& job, const Geometry& geometry,
                                   const Dataset* scanned) const override {
        defaults = shapedForGoal(std::move(defaults), job, geometry);
        if (scanned == nullptr) return defaults;
        return cappedByDatasets(std::move(defaults), job, geometry, scanned);
    }

    void fit(DatasetItem& item, const Target& target, const MeasureCaption& measure) const override {
        if (item.picture) cutIntoWindows(item, *item.picture, target);
        if (!measure || item.trainedCaption().empty()) return;
        const std::optional<CaptionLength> length = item.usage.caption =
            measure(target.source.captions.linesAreAlternatives
                        ? std::ranges::max(words::split(item.trainedCaption(), '\n'), {}, &std::string::size)
                        : item.trainedCaption());
        if (!length) return;
        const std::string path = labelOf(item);
        // A single token is the end token, so the model reads none of the words.
        if (length->tokens == 1) item.problems.push_back(Message{"caption_unread", {{"path", path}}});
        if (length->tokens <= length->limit) return;
        item.problems.push_back(
            Message{"caption_past_limit", {{"path", path}, {"tokens", length->tokens}, {"limit", length->limit}}});
    }
};

class ClipReporter final : public ItemReporter {
public:
    void count(DatasetSummary& summary, const DatasetItem& item) const override {
        if (!item.usable) return;
        ++summary.durations.at(durationRangeOf(item));
        for (const Window& window : item.usage.windows) ++summary.buckets[window.bucket];
    }

    [[nodiscard]] Json keysOf(const DatasetItem& item) const override {
        return {{"mark_key", markKey(item.path, partOf(item))},
                {"start_seconds", rangeOf(item).startSeconds},
                {"mask", item.mask ? Json(item.mask->file.string()) : Json()},
                {"crop", item.usage.region ? jsonOf(*item.usage.region) : Json()}};
    }

    [[nodiscard]] std::optional<SummaryTable> tabulate(const DatasetSummary& summary,
                                                       const DataSource* source) const override {
        if (source == nullptr) return std::nullopt;
        std::ostringstream fps;
        fps << source->fps;
        SummaryTable table{
            Message{"cli.dataset.buckets",
                    {{"size", nameOf(Bucket{source->frames, source->height, source->width})}, {"fps", fps.str()}}},
            {8}};
        for (const auto& [bucket, samples] : summary.buckets)
            table.rows.push_back({std::to_string(samples), nameOf(bucket)});
        return table;
    }
};

}  // namespace

const DatasetType& videoDatasets() {
    static const ClipScanner scanner;
    static const ClipFitter fitter;
    static const ClipReporter reporter;
    static const DatasetType type{&scanner, &fitter, &reporter};
    return type;
}

}  // namespace danlu
