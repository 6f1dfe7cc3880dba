#include "dataset/buckets/bucket_rules.h"

#include <algorithm>
#include <cmath>

#include "dataset/buckets/resolutions.h"

namespace danlu {
namespace {

/// An item may be enlarged this far.
constexpr double kLeastShareOfPixels = 0.8;

bool isLargeEnough(const DatasetItem& item, const Resolution& resolution) {
    return static_cast<double>(item.width) * item.height >= resolution.pixels * kLeastShareOfPixels;
}

/// Pictures and clips never share an entry.
bool isOfKind(const DatasetItem& item, const BucketRule& rule) {
    return (item.frames == 1) == (rule.frames == 1);
}

bool isLongEnough(const DatasetItem& item, const BucketRule& rule, const DataSource& source) {
    if (rule.frames == 1) return true;
    return source.frameInterval > 0 ? item.frames > rule.frames * source.frameInterval
                                    : framesWithin(item.seconds, source.fps) >= rule.frames;
}

const BucketRule* longestRule(const DatasetItem& item, const DataSource& source, const Resolution& resolution) {
    const BucketRule* longest = nullptr;
    for (const BucketRule& rule : source.bucketRules) {
        if (rule.resolution != resolution.name || !isOfKind(item, rule) || !isLongEnough(item, rule, source)) continue;
        if (longest == nullptr || rule.frames > longest->frames) longest = &rule;
    }
    return longest;
}

Bucket bucketOf(const DatasetItem& item, const Resolution& resolution, int frames, const Geometry& geometry) {
    const double ratio = static_cast<double>(item.height) / item.width;
    const Resolution::Size size = std::ranges::min(resolution.sizes, {}, [&](const Resolution::Size& each) {
        return std::abs(each.ratioPercent / 100.0 - ratio);
    });
    const int step = geometry.trimsSides ? 1 : geometry.sideMultiple;
    return {(frames - 1) / geometry.frameStride * geometry.frameStride + 1, size.height / step * step,
            size.width / step * step};
}

}  // namespace

double samplingRate(const DatasetItem& item, const DataSource& source) {
    if (source.frameInterval == 0 || item.frames <= 1 || item.seconds <= 0) return source.fps;
    return item.frames / item.seconds / source.frameInterval;
}

std::vector<RuledBucket> applyBucketRules(const DatasetItem& item, const DataSource& source, const Geometry& geometry,
                                          std::uint64_t itemNumber) {
    std::vector<RuledBucket> buckets;
    double unplaced = 1;
    for (const Resolution& resolution : allResolutions()) {
        const BucketRule* rule = isLargeEnough(item, resolution) ? longestRule(item, source, resolution) : nullptr;
        if (rule == nullptr || rule->keep * unplaced == 0) continue;
        const double from = 1 - unplaced;
        unplaced *= 1 - rule->keep;
        const std::string name = rule->resolution + "." + std::to_string(rule->frames);
        buckets.push_back(
            {bucketOf(item, resolution, rule->frames, geometry), {itemNumber, from, 1 - unplaced, name, rule->batch}});
    }
    return buckets;
}

Message explainNoBucket(const DatasetItem& item, const DataSource& source) {
    bool hasKind = false;
    int shortest = 0;
    for (const BucketRule& rule : source.bucketRules) {
        if (rule.keep == 0 || !isOfKind(item, rule)) continue;
        hasKind = true;
        const auto resolution = std::ranges::find(allResolutions(), rule.resolution, &Resolution::name);
        if (!isLargeEnough(item, *resolution)) continue;
        if (isLongEnough(item, rule, source)) return {"no_bucket_keeps"};
        shortest = shortest == 0 ? rule.frames : std::min(shortest, rule.frames);
    }
    if (!hasKind) return {item.frames == 1 ? "no_bucket_for_pictures" : "no_bucket_for_clips"};
    if (shortest == 0) return {"no_bucket_so_small", {{"width", item.width}, {"height", item.height}}};
    const int needed = source.frameInterval > 0
                           ? shortest * source.frameInterval + 1
                           : static_cast<int>(std::ceil(shortest / source.fps * item.frames / item.seconds));
    return {"no_bucket_so_short", {{"frames", item.frames}, {"needed", needed}}};
}

}  // namespace danlu
