#include "dataset/usage.h"

#include <cmath>

#include "dataset/bucket_rules.h"
#include "dataset/item_name.h"
#include "dataset/sound.h"
#include "dataset/windows.h"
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
}

void useClip(DatasetItem& item, const Target& target, const MeasureCaption& measure) {
    if (item.width > 0) cut(item, target);
    if (!measure || item.caption.empty()) return;
    const std::optional<CaptionLength> length = item.usage.caption = measure(item.caption);
    // Only the end token is left.
    if (length && length->tokens == 1)
        item.problems.push_back(Message{"caption_unread", {{"path", item.path.string()}}});
    if (!length || length->tokens <= length->limit) return;
    item.problems.push_back(Message{
        "caption_past_limit", {{"path", item.path.string()}, {"tokens", length->tokens}, {"limit", length->limit}}});
}

void useRecording(DatasetItem& item, const DataSource& source, const MeasureCaption& measure) {
    if (!source.speaker.empty()) item.speaker = source.speaker;
    if (item.sampleRate == 0) return;
    Window window = rangeOf(item);
    window.bucket = bucketOfLength(static_cast<int>(std::ceil(item.seconds * kVoiceFramesPerSecond)));
    item.usage.windows = {window};
    if (!measure || item.caption.empty()) return;
    const std::optional<CaptionLength> length = item.usage.caption = measure(item.caption);
    // Cut off, it would teach the model to say words that it was not given.
    if (!length || length->tokens <= length->limit || item.seconds > kLongestRecordingSeconds) return;
    leaveOut(item, Message{"transcript_past_limit",
                           {{"path", labelOf(item)}, {"tokens", length->tokens}, {"limit", length->limit}}});
}

}  // namespace

Target Target::from(JobFile job, const Json& familyDefaults, const Geometry& geometry) {
    const Json wan{{"data.width", 832}, {"data.height", 480}, {"data.frames", 81}, {"data.fps", 16}};
    job.erase("data.sources");
    job.fill({{"data.path", "/"}});
    fillDataDefaults(job, familyDefaults.empty() ? wan : familyDefaults, geometry.medium);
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
}

}  // namespace danlu
