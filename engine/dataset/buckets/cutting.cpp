#include "dataset/buckets/cutting.h"

#include <algorithm>
#include <cmath>

#include "dataset/buckets/bucket_rules.h"
#include "dataset/buckets/windows.h"
#include "dataset/data_defaults.h"
#include "dataset/item_name.h"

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
        problem.arguments["path"] = labelOf(item);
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
    if (const auto& lit = picture.withinBars; lit && !usage.region && (lit->left > crop.left || lit->top > crop.top))
        flag(Message{"media_has_bars", {{"width", lit->width}, {"height", lit->height}}});
}

/// A frame is taken up to half a frame early, so the last one must lie that far before the cut that ends a scene.
double endBeforeCut(const PictureTrack& scene, double fps) {
    constexpr double kLead = 0.48;
    const double frames = std::max(1.0, std::ceil(scene.seconds * fps - kLead));
    return std::min(scene.seconds, frames / fps);
}

}  // namespace

std::optional<Crop> regionOf(const DatasetItem& item, bool cropsBars) {
    if (!item.picture) return std::nullopt;
    const PictureTrack& picture = *item.picture;
    if (!item.marks.crop) return cropsBars ? picture.withinBars : std::nullopt;
    const Crop& crop = *item.marks.crop;
    const int left = std::clamp(crop.left, 0, picture.width);
    const int top = std::clamp(crop.top, 0, picture.height);
    return Crop{left, top, std::clamp(crop.left + crop.width, left, picture.width) - left,
                std::clamp(crop.top + crop.height, top, picture.height) - top};
}

void cutIntoWindows(DatasetItem& item, const PictureTrack& whole, const Target& target) {
    DataSource source = target.source;
    PictureTrack picture = whole;
    if (const std::optional<Crop> region = regionOf(item, source.cropsBars)) {
        if (region->width == 0 || region->height == 0)
            return item.leaveOut(Message{"crop_leaves_nothing", {{"path", labelOf(item)}}});
        item.usage.region = region;
        picture.width = region->width;
        picture.height = region->height;
    }
    if (picture.isStill() && source.stills.width > 0) {
        source.width = source.stills.width;
        source.height = source.stills.height;
    }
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
    if (picture.isStill() && source.stills.repeats > 0) usage.repeats = source.stills.repeats;
    usage.fps = source.fps = samplingRate(picture, source);
    if (item.segment) {
        const double end = endBeforeCut(picture, source.fps);
        selection.toSeconds = selection.toSeconds > 0 ? std::min(selection.toSeconds, end) : end;
    }
    const double seconds = secondsWithin(picture, selection);
    if (!picture.isStill() && seconds <= 0) {
        item.leaveOut(Message{"trim_leaves_nothing", {{"path", labelOf(item)}, {"start", selection.fromSeconds}}});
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
    for (Window& window : usage.windows) window.startSeconds += rangeOf(item).startSeconds;
    if (item.usable && !usage.windows.empty()) flagLosses(item, picture, seconds);
}

}  // namespace danlu
