#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/error.h"
#include "base/words.h"
#include "dataset/buckets/cutting.h"
#include "dataset/data_defaults.h"
#include "dataset/edit/dialogue.h"
#include "dataset/item_name.h"
#include "dataset/manifest/conventions.h"
#include "dataset/manifest/folder.h"
#include "dataset/marks.h"
#include "dataset/masks/mask_check.h"
#include "dataset/masks/mask_files.h"
#include "dataset/media/probe.h"
#include "dataset/parts/splits.h"
#include "dataset/sound/clip_sound.h"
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
        found.sound.reset();
        return found.problems.push_back(Message{"scene_past_end", {{"path", labelOf(scene)}}});
    }
    // Even a scene of one frame is no still, which would be read from the start of its file.
    picture.frames = std::max(2, static_cast<int>(std::lround(seconds * picture.fps())));
    picture.seconds = seconds;
    if (scene.sceneWithinBars) picture.withinBars = scene.sceneWithinBars;
    if (!found.sound) return;
    found.sound->seconds = seconds;
    found.sound->audible = found.sound->audibleWithin({range.startSeconds, seconds});
}

/// It is remembered apart from the pictures' facts, since either may be found in a new way without the other.
std::optional<SoundTrack> soundOfClip(const fs::path& file, double seconds, FileMemo& memo) {
    const auto listen = [&] {
        const std::optional<SoundTrack> track = probeClipSound(file, seconds);
        if (!track) return Json();
        Json audible = Json::array();
        for (const TimeRange& each : track->audible) audible.push_back({each.startSeconds, each.seconds});
        return Json{track->sampleRate, track->channels, audible, track->failure ? Json(*track->failure) : Json(),
                    track->contentHash};
    };
    const Json known = memo.recall(file, listen, "\nsound " + std::to_string(kClipSoundVersion));
    if (known.is_null()) return std::nullopt;
    SoundTrack track{
        .sampleRate = known.at(0), .channels = known.at(1), .seconds = seconds, .contentHash = known.at(4)};
    for (const Json& each : known.at(2)) track.audible.push_back({each.at(0), each.at(1)});
    if (!known.at(3).is_null()) track.failure = known.at(3).get<Message>();
    return track;
}

/// The scan does not know the model, and leaves a clip out for its pictures alone. One with sound tells a dub from
/// them.
void readmitDub(DatasetItem& item) {
    const auto isDub = [](const Message& problem) {
        return problem.code == "media_duplicate" && problem.arguments.contains("other_sound");
    };
    if (std::erase_if(item.problems, isDub) > 0) item.usable = true;
}

/// For a model with sound. A window of one frame is a still, even where it is taken from a clip.
void fitSound(DatasetItem& item) {
    Usage& usage = item.usage;
    for (Window& window : usage.windows) {
        window.hasSound = item.sound && window.bucket.frames > 1 &&
                          !item.sound->audibleWithin({window.startSeconds, window.bucket.frames / usage.fps}).empty();
    }
    // The usual remedy, a lower rate, would teach this model a faster motion.
    for (Message& problem : item.problems) {
        if (problem.code == "media_stutters") problem.code = "media_stutters_beside_sound";
    }
    usage.trainsSound = std::ranges::any_of(usage.windows, &Window::hasSound);
    if (item.sound && item.sound->failure)
        item.problems.push_back(Message{"clip_sound_unread", {{"problem", *item.sound->failure}}});
    const auto startsElsewhere = [&](const Window& each) {
        return each.startSeconds != usage.windows.front().startSeconds;
    };
    if (hasDialogue(withoutAddedDialogue(item.trainedCaption())) && std::ranges::any_of(usage.windows, startsElsewhere))
        item.problems.push_back(Message{"dialogue_in_windows", {{"path", labelOf(item)}}});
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
        if (facts.frames > 1) found.sound = soundOfClip(file, facts.seconds, memo);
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
        if (!copy.hasSameCaption) return item.problems.push_back(Message{"media_repeated", copy.names});
        Json arguments = copy.names;
        if (copy.hasOtherSound) arguments["other_sound"] = true;
        item.leaveOut(Message{"media_duplicate", arguments});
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
        if (target.geometry.hasSound()) readmitDub(item);
        if (item.picture) cutIntoWindows(item, *item.picture, target);
        if (item.picture && target.geometry.hasSound()) fitSound(item);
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
        if (item.usage.trainsSound) ++(*item.usage.trainsSound ? summary.withSound : summary.pictureOnly);
    }

    [[nodiscard]] Json keysOf(const DatasetItem& item) const override {
        const std::optional<bool>& trainsSound = item.usage.trainsSound;
        return {{"mark_key", markKey(item.path, partOf(item))},
                {"start_seconds", rangeOf(item).startSeconds},
                {"mask", item.mask ? Json(item.mask->file.string()) : Json()},
                {"crop", item.usage.region ? jsonOf(*item.usage.region) : Json()},
                {"sound", item.sound ? Json{{"sample_rate", item.sound->sampleRate},
                                            {"channels", item.sound->channels},
                                            {"audible", item.isClipWithSound()}}
                                     : Json()},
                {"trains_sound", trainsSound ? Json(*trainsSound) : Json()}};
    }

    [[nodiscard]] Json totalsOf(const DatasetSummary& summary) const override {
        if (!summary.describeSound()) return Json::object();
        return {{"with_sound", summary.withSound}, {"picture_only", summary.pictureOnly}};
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
