#include "dataset/buckets/bucket_rules.h"

#include <algorithm>
#include <cmath>

#include "dataset/buckets/resolutions.h"

namespace danlu {
namespace {

/// An item may be enlarged this far.
constexpr double kLeastShareOfPixels = 0.8;

bool isLargeEnough(const PictureTrack& picture, const Resolution& resolution) {
    return static_cast<double>(picture.width) * picture.height >= resolution.pixels * kLeastShareOfPixels;
}

/// Pictures and clips never share an entry.
bool isOfKind(const PictureTrack& picture, const BucketRule& rule) {
    return picture.isStill() == (rule.frames == 1);
}

bool isLongEnough(const PictureTrack& picture, const BucketRule& rule, const DataSource& source) {
    if (rule.frames == 1) return true;
    return source.frameInterval > 0 ? picture.frames > rule.frames * source.frameInterval
                                    : framesWithin(picture.seconds, source.fps) >= rule.frames;
}

const BucketRule* longestRule(const PictureTrack& picture, const DataSource& source, const Resolution& resolution) {
    const BucketRule* longest = nullptr;
    for (const BucketRule& rule : source.bucketRules) {
        if (rule.resolution != resolution.name || !isOfKind(picture, rule) || !isLongEnough(picture, rule, source))
            continue;
        if (longest == nullptr || rule.frames > longest->frames) longest = &rule;
    }
    return longest;
}

Bucket bucketOf(const PictureTrack& picture, const Resolution& resolution, int frames, const Geometry& geometry) {
    const double ratio = static_cast<double>(picture.height) / picture.width;
    const Resolution::Size size = std::ranges::min(resolution.sizes, {}, [&](const Resolution::Size& each) {
        return std::abs(each.ratioPercent / 100.0 - ratio);
    });
    const int step = geometry.trimsSides ? 1 : geometry.sideMultiple;
    return {geometry.lengthWithin(frames), size.height / step * step, size.width / step * step};
}

}  // namespace

double samplingRate(const PictureTrack& picture, const DataSource& source) {
    if (source.frameInterval == 0 || picture.frames <= 1 || picture.seconds <= 0) return source.fps;
    return picture.fps() / source.frameInterval;
}

std::vector<RuledBucket> applyBucketRules(const PictureTrack& picture, const DataSource& source,
                                          const Geometry& geometry, std::uint64_t itemNumber) {
    std::vector<RuledBucket> buckets;
    double unplaced = 1;
    for (const Resolution& resolution : allResolutions()) {
        const BucketRule* rule =
            isLargeEnough(picture, resolution) ? longestRule(picture, source, resolution) : nullptr;
        if (rule == nullptr || rule->keep * unplaced == 0) continue;
        const double from = 1 - unplaced;
        unplaced *= 1 - rule->keep;
        const std::string name = rule->resolution + "." + std::to_string(rule->frames);
        buckets.push_back({bucketOf(picture, resolution, rule->frames, geometry),
                           {itemNumber, from, 1 - unplaced, name, rule->batch}});
    }
    return buckets;
}

Message explainNoBucket(const PictureTrack& picture, const DataSource& source) {
    bool hasKind = false;
    int shortest = 0;
    for (const BucketRule& rule : source.bucketRules) {
        if (rule.keep == 0 || !isOfKind(picture, rule)) continue;
        hasKind = true;
        const auto resolution = std::ranges::find(allResolutions(), rule.resolution, &Resolution::name);
        if (!isLargeEnough(picture, *resolution)) continue;
        if (isLongEnough(picture, rule, source)) return {"no_bucket_keeps"};
        shortest = shortest == 0 ? rule.frames : std::min(shortest, rule.frames);
    }
    if (!hasKind) return {picture.isStill() ? "no_bucket_for_pictures" : "no_bucket_for_clips"};
    if (shortest == 0) return {"no_bucket_so_small", {{"width", picture.width}, {"height", picture.height}}};
    const int needed = source.frameInterval > 0
                           ? shortest * source.frameInterval + 1
                           : static_cast<int>(std::ceil(shortest / source.fps * picture.frames / picture.seconds));
    return {"no_bucket_so_short", {{"frames", picture.frames}, {"needed", needed}}};
}

}  // namespace danlu
