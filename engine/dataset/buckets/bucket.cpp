#include "dataset/buckets/bucket.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "dataset/dataset.h"

namespace danlu {
namespace {

/// Long side over short side. Few, so that near sizes share a bucket.
constexpr std::array kRatios{1.0, 4.0 / 3, 3.0 / 2, 16.0 / 9, 2.0, 2.4, 3.0, 4.0};

double distance(double a, double b) {
    return std::abs(std::log(a / b));
}

/// The job's own ratio takes the place of its near neighbours: at 832x480, a 16:9 clip trains at 832x480.
double nearestRatio(double ratio, double jobRatio) {
    constexpr double kNear = 0.06;
    double nearest = jobRatio;
    for (const double candidate : kRatios) {
        if (distance(candidate, jobRatio) < kNear && candidate > 1) continue;
        if (distance(candidate, ratio) < distance(nearest, ratio)) nearest = candidate;
    }
    return nearest;
}

/// A landscape size, in steps of the model's side multiple.
struct Sides {
    int longer = 1;
    int shorter = 1;
};

/// Never larger than `area`, so that the job's own size is the worst case for memory.
Sides closestSides(double ratio, std::int64_t area) {
    Sides best;
    double leastCost = std::numeric_limits<double>::infinity();
    for (int shorter = 1; std::int64_t{shorter} * shorter <= area; ++shorter) {
        for (const double rounded : {std::floor(shorter * ratio), std::ceil(shorter * ratio)}) {
            const double longer = std::min(rounded, std::floor(static_cast<double>(area) / shorter));
            const double cost =
                distance(longer / shorter, ratio) + distance(longer * shorter, static_cast<double>(area));
            if (cost >= leastCost) continue;
            leastCost = cost;
            best = {static_cast<int>(longer), shorter};
        }
    }
    return best;
}

}  // namespace

std::string nameOf(const Bucket& bucket) {
    return std::to_string(bucket.width) + "x" + std::to_string(bucket.height) + "x" + std::to_string(bucket.frames);
}

Bucket bucketOfLength(int length) {
    constexpr int kFinestStep = 16;
    const int step = std::max(kFinestStep, static_cast<int>(std::bit_floor(static_cast<unsigned>(length)) / 4));
    return Bucket::sequence(std::max(1, (length + step - 1) / step) * step);
}

Crop centreCrop(int width, int height, const Bucket& bucket, const std::optional<Crop>& region) {
    if (region) {
        const Crop inner = centreCrop(region->width, region->height, bucket);
        return {region->left + inner.left, region->top + inner.top, inner.width, inner.height};
    }
    const double ratio = static_cast<double>(bucket.width) / bucket.height;
    const auto keptWidth = static_cast<int>(std::clamp<long>(std::lround(height * ratio), 1, width));
    const auto keptHeight = static_cast<int>(std::clamp<long>(std::lround(width / ratio), 1, height));
    return {(width - keptWidth) / 2, (height - keptHeight) / 2, keptWidth, keptHeight};
}

int framesWithin(double seconds, double fps) {
    // Containers round their time stamps, GIF to hundredths of a second.
    const double rounding = std::min(0.01 * fps, 0.5);
    return static_cast<int>(std::clamp(std::ceil(seconds * fps - rounding), 1.0, 1e9));
}

Bucket chooseBucket(const PictureTrack& picture, const DataSource& source, const Geometry& geometry) {
    const int step = geometry.sideMultiple;
    const Sides job{std::max(1, std::max(source.width, source.height) / step),
                    std::max(1, std::min(source.width, source.height) / step)};
    const double jobRatio =
        static_cast<double>(std::max(source.width, source.height)) / std::max(1, std::min(source.width, source.height));
    const double itemRatio = static_cast<double>(std::max(picture.width, picture.height)) /
                             std::max(1, std::min(picture.width, picture.height));
    const double ratio = nearestRatio(itemRatio, jobRatio);
    const Sides sides = ratio == jobRatio ? job : closestSides(ratio, std::int64_t{job.longer} * job.shorter);

    const int available = std::clamp(source.frames, 1, framesWithin(picture.seconds, source.fps));
    Bucket bucket{
        .frames = geometry.lengthWithin(available), .height = sides.shorter * step, .width = sides.longer * step};
    if (picture.height > picture.width) std::swap(bucket.height, bucket.width);
    return bucket;
}

}  // namespace danlu
