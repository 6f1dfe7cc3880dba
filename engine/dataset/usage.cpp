#include "dataset/usage.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "dataset/buckets/bucket_rules.h"
#include "dataset/buckets/windows.h"
#include "dataset/data_defaults.h"
#include "dataset/item_name.h"
#include "dataset/sound/sound.h"
#include "job/job_file.h"

namespace danlu {
namespace {

void leaveOut(DatasetItem& item, Message reason) {
    item.usable = false;
    item.problems.push_back(std::move(reason));
}

/// The range at each size that the job's bucket table allows it. The windows of one size share its chance.
void cutByTable(DatasetItem& item, const DataSource& source, const Geometry& geometry, const ClipSelection& selection) {
    DatasetItem part{.width = item.width, .height = item.height, .frames = 1};
    if (item.frames > 1 && item.seconds > 0) {
        part.seconds = secondsWithin(item, selection);
        part.frames = static_cast<int>(std::lround(item.frames * part.seconds / item.seconds));
    }
    DataSource atLength = source;
    for (const auto& [bucket, chance] : applyBucketRules(part, source, geometry, 0)) {
        atLength.frames = bucket.frames;
        const std::vector<Window> cuts = chooseWindows(item, atLength, geometry, selection);
        BucketChance share = chance;
        for (std::size_t index = 1; index <= cuts.size(); ++index) {
            share.to = std::lerp(chance.from, chance.to, static_cast<double>(index) / static_cast<double>(cuts.size()));
            item.usage.windows.push_back({bucket, cuts[index - 1].startSeconds, share});
            share.from = share.to;
        }
    }
    if (item.usage.windows.empty()) leaveOut(item, explainNoBucket(part, source));
}

/// The seconds of the clip that lie in any window.
double secondsThatTrain(const Usage& usage) {
    std::vector<Window> windows = usage.windows;
    std::ranges::sort(windows, {}, &Window::startSeconds);
    double total = 0;
    double reached = 0;
    for (const Window& window : windows) {
        const double end = window.startSeconds + window.bucket.frames / usage.fps;
        total += std::max(0.0, end - std::max(reached, window.startSeconds));
        reached = std::max(reached, end);
    }
    return total;
}

/// What the model would learn that the user is unlikely to mean. `seconds` is the length of the clip's range.
void flagLosses(DatasetItem& item, double seconds) {
    constexpr double kMostEnlargement = 1.25;
    constexpr double kLeastSecondsMissed = 3;
    const auto flag = [&](Message problem) {
        problem.arguments["path"] = item.path.string();
        item.problems.push_back(std::move(problem));
    };
    const auto rounded = [](double value) { return std::round(value * 10) / 10; };
    const Usage& usage = item.usage;
    const double used = secondsThatTrain(usage);
    if (item.frames > 1 && seconds - used > std::max(used, kLeastSecondsMissed))
        flag(Message{"media_mostly_unused", {{"used", rounded(used)}, {"seconds", rounded(seconds)}}});

    const Bucket& bucket = usage.windows.front().bucket;
    const Crop crop = centreCrop(item.width, item.height, bucket);
    if (const double factor = static_cast<double>(bucket.width) / crop.width; factor > kMostEnlargement) {
        flag(Message{"media_enlarged",
                     {{"factor", rounded(factor)}, {"width", bucket.width}, {"height", bucket.height}}});
    }
    if (bucket.frames > 1 && stuttersAt(item, usage.fps))
        flag(Message{"media_stutters", {{"own", rounded(item.frames / item.seconds)}, {"fps", rounded(usage.fps)}}});
    if (const auto& lit = item.withinBars; lit && (lit->left > crop.left || lit->top > crop.top))
        flag(Message{"media_has_bars", {{"width", lit->width}, {"height", lit->height}}});
}

void cut(DatasetItem& item, const Target& target) {
    DataSource source = target.source;
    const ManifestSettings& own = item.settings;
    if (source.fromManifest.size && own.width > 0) {
        source.width = own.width;
        source.height = own.height;
    }
    ClipSelection selection = source.selection;
    if (item.marks.isTrimmed()) selection = {item.marks.fromSeconds, item.marks.toSeconds, selection.mostWindows};

    Usage& usage = item.usage;
    usage.repeats = source.fromManifest.repeats && own.repeats > 0 ? own.repeats : source.repeats;
    if (source.fromManifest.folderRepeats && item.folderRepeats > 0) usage.repeats = item.folderRepeats;
    usage.fps = source.fps = samplingRate(item, source);
    const double seconds = secondsWithin(item, selection);
    if (item.frames > 1 && seconds <= 0) {
        leaveOut(item,
                 Message{"trim_leaves_nothing", {{"path", item.path.string()}, {"start", selection.fromSeconds}}});
        return;
    }
    usage.usableFrames = framesWithin(seconds, source.fps);
    if (!source.bucketRules.empty()) {
        cutByTable(item, source, target.geometry, selection);
    } else if (source.fromManifest.length && !own.lengths.empty()) {
        usage.windows = manifestWindows(item, source, target.geometry, selection);
    } else {
        usage.windows = chooseWindows(item, source, target.geometry, selection);
    }
    if (item.usable && !usage.windows.empty()) flagLosses(item, seconds);
}

void useClip(DatasetItem& item, const Target& target, const MeasureCaption& measure) {
    if (item.width > 0) cut(item, target);
    if (!measure || item.trainedCaption().empty()) return;
    const std::optional<CaptionLength> length = item.usage.caption = measure(item.trainedCaption());
    // Only the end token is left.
    if (length && length->tokens == 1)
        item.problems.push_back(Message{"caption_unread", {{"path", item.path.string()}}});
    if (!length || length->tokens <= length->limit) return;
    item.problems.push_back(Message{
        "caption_past_limit", {{"path", item.path.string()}, {"tokens", length->tokens}, {"limit", length->limit}}});
}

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

void noteFolderRepeats(Dataset& dataset) {
    constexpr std::size_t kMostNamed = 8;
    std::map<std::string, int> folders;
    for (const DatasetItem& item : dataset.items) {
        if (item.folderRepeats > 0 && folders.size() < kMostNamed)
            folders[item.path.parent_path().filename()] = item.folderRepeats;
    }
    Json names = Json::array();
    for (const auto& [name, repeats] : folders) names.push_back(name + " ×" + std::to_string(repeats));
    if (!names.empty()) dataset.notes.push_back(Message{"folder_repeats_followed", {{"names", names}}});
}

void useRecording(DatasetItem& item, const DataSource& source, const MeasureCaption& measure) {
    if (!source.speaker.empty()) item.speaker = source.speaker;
    if (item.sampleRate == 0) return;
    Window window = rangeOf(item);
    window.bucket = bucketOfLength(static_cast<int>(std::ceil(item.seconds * kVoiceFramesPerSecond)));
    item.usage.windows = {window};
    if (item.usable && hasDigits(item.caption))
        item.problems.push_back(Message{"transcript_has_digits", {{"path", labelOf(item)}}});
    if (!measure || item.caption.empty()) return;
    const std::optional<CaptionLength> length = item.usage.caption = measure(item.caption);
    // Cut off, it would teach the model to say words that it was not given.
    if (!length || length->tokens <= length->limit || item.seconds > kLongestRecordingSeconds) return;
    leaveOut(item, Message{"transcript_past_limit",
                           {{"path", labelOf(item)}, {"tokens", length->tokens}, {"limit", length->limit}}});
}

}  // namespace

Target Target::from(JobFile job, const Json& familyDefaults, const Geometry& geometry, const Dataset* scanned) {
    const Json wan{{"data.width", 832}, {"data.height", 480}, {"data.frames", 81}, {"data.fps", 16}};
    Json defaults = shapedForGoal(familyDefaults.empty() ? wan : familyDefaults, job, geometry);
    if (scanned != nullptr) defaults = cappedByDatasets(std::move(defaults), job, geometry, scanned);
    job.erase("data.sources");
    job.fill({{"data.path", "/"}});
    fillDataDefaults(job, defaults, geometry.medium);
    return {readSources(job).front(), geometry};
}

void to_json(Json& json, const Geometry& geometry) {
    // This stops compiling when Geometry gains a member.
    const auto& [sideMultiple, frameStride, trimsSides, medium] = geometry;
    json = {{"side_multiple", sideMultiple},
            {"frame_stride", frameStride},
            {"trims_sides", trimsSides},
            {"medium", nameOf(medium)}};
}

void from_json(const Json& json, Geometry& geometry) {
    geometry = {json.at("side_multiple"), json.at("frame_stride"), json.at("trims_sides")};
    for (const Medium medium : {Medium::Voice, Medium::Text}) {
        if (json.value("medium", "") == nameOf(medium)) geometry.medium = medium;
    }
}

void applyTarget(Dataset& dataset, const Target& target, const MeasureCaption& measure) {
    const Message mismatch{"dataset_other_medium",
                           {{"holds", Message{std::string("holdings.") + nameOf(dataset.medium)}},
                            {"needs", Message{std::string("holdings.") + nameOf(target.geometry.medium)}}}};
    for (DatasetItem& item : dataset.items) {
        item.usage.repeats = target.source.repeats;
        if (dataset.medium != target.geometry.medium) {
            item.usable = false;
            item.problems.insert(item.problems.begin(), mismatch);
        } else if (dataset.medium == Medium::Video) {
            useClip(item, target, measure);
        } else if (dataset.medium == Medium::Voice) {
            useRecording(item, target.source, measure);
        }
    }
    if (target.source.fromManifest.folderRepeats) noteFolderRepeats(dataset);
}

}  // namespace danlu
