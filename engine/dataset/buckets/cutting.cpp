#include "dataset/buckets/cutting.h"

#include <algorithm>
#include <cmath>

#include "dataset/buckets/bucket_rules.h"
#include "dataset/buckets/windows.h"
#include "dataset/data_defaults.h"

namespace danlu {
namespace {

/// The range at each size that the job's bucket table allows it. The windows of one size share its chance.
void cutByTable(DatasetItem& item, const PictureTrack& picture, const DataSource& source, const Geometry& geometry,
                const ClipSelection& selection) {
    PictureTrack part{.width = picture.width, .height = picture.height, .frames = 1};
    if (!picture.isStill() && picture.seconds > 0) {
        part.seconds = secondsWithin(picture, selection);
        part.frames = static_cast<int>(std::lround(picture.frames * part.seconds / picture.seconds));
    }
    DataSource atLength = source;
    for (const auto& [bucket, chance] : applyBucketRules(part, source, geometry, 0)) {
        atLength.frames = bucket.frames;
        const std::vector<Window> cuts = chooseWindows(picture, atLength, geometry, selection);
        BucketChance share = chance;
        for (std::size_t index = 1; index <= cuts.size(); ++index) {
            share.to = std::lerp(chance.from, chance.to, static_cast<double>(index) / static_cast<double>(cuts.size()));
            item.usage.windows.push_back({bucket, cuts[index - 1].startSeconds, share});
            share.from = share.to;
        }
    }
    if (item.usage.windows.empty()) item.leaveOut(explainNoBucket(part, source));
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
void flagLosses(DatasetItem& item, const PictureTrack& picture, double seconds) {
    constexpr double kMostEnlargement = 1.25;
    constexpr double kLeastSecondsMissed = 3;
    const auto flag = [&](Message problem) {
        problem.arguments["path"] = item.path.string();
        item.problems.push_back(std::move(problem));
    };
    const auto rounded = [](double value) { return std::round(value * 10) / 10; };
    const Usage& usage = item.usage;
    const double used = secondsThatTrain(usage);
    if (!picture.isStill() && seconds - used > std::max(used, kLeastSecondsMissed))
        flag(Message{"media_mostly_unused", {{"used", rounded(used)}, {"seconds", rounded(seconds)}}});

    const Bucket& bucket = usage.windows.front().bucket;
    const Crop crop = centreCrop(picture.width, picture.height, bucket);
    if (const double factor = static_cast<double>(bucket.width) / crop.width; factor > kMostEnlargement) {
        flag(Message{"media_enlarged",
                     {{"factor", rounded(factor)}, {"width", bucket.width}, {"height", bucket.height}}});
    }
    if (bucket.frames > 1 && stuttersAt(picture, usage.fps))
        flag(Message{"media_stutters", {{"own", rounded(picture.fps())}, {"fps", rounded(usage.fps)}}});
    if (const auto& lit = picture.withinBars; lit && (lit->left > crop.left || lit->top > crop.top))
        flag(Message{"media_has_bars", {{"width", lit->width}, {"height", lit->height}}});
}

}  // namespace

void cutIntoWindows(DatasetItem& item, const PictureTrack& picture, const Target& target) {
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
    usage.fps = source.fps = samplingRate(picture, source);
    const double seconds = secondsWithin(picture, selection);
    if (!picture.isStill() && seconds <= 0) {
        item.leaveOut(Message{"trim_leaves_nothing", {{"path", item.path.string()}, {"start", selection.fromSeconds}}});
        return;
    }
    usage.usableFrames = framesWithin(seconds, source.fps);
    if (!source.bucketRules.empty()) {
        cutByTable(item, picture, source, target.geometry, selection);
    } else if (source.fromManifest.length && !own.lengths.empty()) {
        usage.windows = manifestWindows(picture, own, source, target.geometry, selection);
    } else {
        usage.windows = chooseWindows(picture, source, target.geometry, selection);
    }
    if (item.usable && !usage.windows.empty()) flagLosses(item, picture, seconds);
}

}  // namespace danlu
