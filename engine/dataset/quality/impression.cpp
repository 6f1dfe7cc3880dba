#include "dataset/quality/impression.h"

extern "C" {
#include <libavutil/base64.h>
}

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "base/error.h"
#include "dataset/buckets/cutting.h"
#include "dataset/buckets/windows.h"
#include "dataset/item_name.h"
#include "dataset/media/frame_reader.h"

namespace danlu {
namespace {

/// One channel of a frame.
struct Plane {
    int width = 0;
    int height = 0;
    std::vector<std::uint8_t> levels;

    /// A channel from 0 to 2, or else grey.
    static Plane of(const Frames& frames, int index, int channel = -1) {
        Plane plane{frames.width, frames.height};
        plane.levels.resize(static_cast<std::size_t>(frames.width) * frames.height);
        const std::uint8_t* rgb = &frames.rgb_THWC[3 * plane.levels.size() * index];
        for (std::uint8_t& level : plane.levels) {
            level = channel >= 0 ? rgb[channel] : (77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2] + 128) / 256;
            rgb += 3;
        }
        return plane;
    }

    /// The means of so many cells across and down.
    [[nodiscard]] std::vector<std::uint8_t> cells(int side) const {
        std::vector<std::uint8_t> means;
        for (int cell = 0; cell < side * side; ++cell) {
            const int left = cell % side * width / side;
            const int top = cell / side * height / side;
            const int right = std::max(left + 1, (cell % side + 1) * width / side);
            const int bottom = std::max(top + 1, (cell / side + 1) * height / side);
            int sum = 0;
            for (int y = top; y < bottom; ++y) {
                const std::uint8_t* row = &levels[static_cast<std::size_t>(y) * width];
                for (int x = left; x < right; ++x) sum += row[x];
            }
            means.push_back(sum / ((right - left) * (bottom - top)));
        }
        return means;
    }
};

int highlightsOf(const Frames& frames, int index) {
    const std::ptrdiff_t pixels = std::ptrdiff_t{frames.width} * frames.height;
    std::array<int, 256> counts{};
    const std::uint8_t* rgb = &frames.rgb_THWC[3 * pixels * index];
    for (std::ptrdiff_t left = pixels; left > 0; --left, rgb += 3) ++counts[std::max({rgb[0], rgb[1], rgb[2]})];
    int level = 255;
    for (std::ptrdiff_t above = counts[level]; above * 50 < pixels;) above += counts[--level];
    return level;
}

/// Squared second differences over squared first ones, which for an edge blurred by s pixels is 1 / (2 s^2) whatever
/// its contrast. The sharpest region counts, so that a soft background does no harm.
std::optional<double> sharpnessOf(const Plane& grey) {
    constexpr int kRegions = 4;
    constexpr int kLeastSlope = 12;
    constexpr double kBendsOfNoise = 3;
    struct Sums {
        double slopes = 0;
        double bends = 0;
        int pixels = 0;
    };
    std::array<Sums, std::size_t{kRegions} * kRegions> regions{};
    const int width = grey.width;
    for (int y = 1; y + 1 < grey.height; ++y) {
        const std::uint8_t* pixel = &grey.levels[static_cast<std::size_t>(y) * width + 1];
        for (int x = 1; x + 1 < width; ++x, ++pixel) {
            Sums& sums = regions[y * kRegions / grey.height * kRegions + x * kRegions / width];
            for (const int step : {1, width}) {
                const int slope = pixel[step] - pixel[0];
                const int bend = slope - (pixel[0] - pixel[-step]);
                sums.slopes += slope * slope;
                sums.bends += bend * bend;
            }
            ++sums.pixels;
        }
    }
    std::optional<double> sharpest;
    for (const Sums& sums : regions) {
        // Rounding and compression alone make a flat region look sharp.
        if (sums.slopes > kLeastSlope * sums.pixels)
            sharpest = std::max(sharpest.value_or(0), (sums.bends - kBendsOfNoise * sums.pixels) / sums.slopes);
    }
    return sharpest;
}

double motionBetween(const Plane& one, Plane other) {
    constexpr int kRegions = 24;
    for (std::size_t index = 0; index < one.levels.size(); ++index)
        other.levels[index] = std::abs(one.levels[index] - other.levels[index]);
    return std::ranges::max(other.cells(kRegions));
}

std::uint64_t hashOfSketch(const std::vector<std::uint8_t>& cells) {
    constexpr int kSide = Impression::kSketchSide;
    constexpr int kWaves = 8;
    std::array<std::array<double, kSide>, kWaves> waves{};
    for (int wave = 0; wave < kWaves; ++wave) {
        for (int at = 0; at < kSide; ++at) waves[wave][at] = std::cos(std::numbers::pi * wave * (at + 0.5) / kSide);
    }
    std::uint64_t hash = 0;
    for (int bit = 1; bit < kWaves * kWaves; ++bit) {
        double sum = 0;
        for (int cell = 0; cell < kSide * kSide; ++cell)
            sum += cells[cell] * waves[bit % kWaves][cell % kSide] * waves[bit / kWaves][cell / kSide];
        // Many are zero in a symmetric picture, where noise would decide their signs.
        constexpr double kNoise = 20;
        if (sum > kNoise) hash |= std::uint64_t{1} << bit;
    }
    return hash;
}

Frames someFramesOf(const DatasetItem& item, double seconds, RangeDecoder& decoder) {
    constexpr int kSide = 384;
    constexpr int kFrames = 5;
    constexpr double kMostSecondsInOnePass = 20;
    const PictureTrack& picture = *item.picture;
    const Crop region = regionOf(item).value_or(Crop{0, 0, picture.width, picture.height});
    if (region.width == 0 || region.height == 0) throw InputError("crop_leaves_nothing", {{"path", labelOf(item)}});
    Bucket size = shrunkTo(region.width, region.height, kSide);
    if (picture.isStill()) return decoder.frames(item.path, size, 0, 0, region);
    const double step = seconds / kFrames;
    const double start = rangeOf(item).startSeconds + item.marks.fromSeconds + step / 2;
    if (seconds <= kMostSecondsInOnePass) {
        size.frames = kFrames;
        return decoder.frames(item.path, size, 1 / step, start, region);
    }
    Frames frames{kFrames, size.height, size.width};
    for (int index = 0; index < kFrames; ++index) {
        const Frames one = decoder.frames(item.path, size, picture.fps(), start + index * step, region);
        frames.rgb_THWC.insert(frames.rgb_THWC.end(), one.rgb_THWC.begin(), one.rgb_THWC.end());
    }
    return frames;
}

}  // namespace

Impression Impression::of(const DatasetItem& item, RangeDecoder& decoder) {
    constexpr double kLeastSecondsToMove = 0.5;
    Impression seen;
    if (!item.picture->isStill()) {
        seen.seconds = secondsWithin(*item.picture, {item.marks.fromSeconds, item.marks.toSeconds});
        if (seen.seconds <= 0)
            throw InputError("trim_leaves_nothing", {{"path", labelOf(item)}, {"start", item.marks.fromSeconds}});
    }
    const Frames frames = someFramesOf(item, seen.seconds, decoder);
    const Plane first = Plane::of(frames, 0);
    for (int index = 0; index < frames.count; ++index) {
        const Plane grey = Plane::of(frames, index);
        seen.highlights = std::max(seen.highlights, highlightsOf(frames, index));
        seen.sharpness = std::max(seen.sharpness, sharpnessOf(grey));
        if (index > 0 && seen.seconds >= kLeastSecondsToMove)
            seen.motion = std::max(seen.motion.value_or(0), motionBetween(first, grey));
        if (index % 2 != 0) continue;
        const std::vector<std::uint8_t> cells = grey.cells(kSketchSide);
        std::ranges::copy(cells, std::back_inserter(seen.sketch));
        if (index == frames.count / 2) seen.hash = hashOfSketch(cells);
    }
    for (const int channel : {0, 1, 2})
        std::ranges::copy(Plane::of(frames, frames.count / 2, channel).cells(4), std::back_inserter(seen.sketch));
    return seen;
}

bool Impression::resembles(const Impression& other) const {
    // One cell is enough to tell two takes apart that share their background.
    constexpr int kMostInCell = 18;
    constexpr int kMostOnAverage = 5;
    if (sketch.size() != other.sketch.size() ||
        std::abs(seconds - other.seconds) > 0.2 * std::max(seconds, other.seconds))
        return false;
    int sum = 0;
    for (std::size_t index = 0; index < sketch.size(); ++index) {
        const int difference = std::abs(sketch[index] - other.sketch[index]);
        if (difference > kMostInCell) return false;
        sum += difference;
    }
    // What is dim differs little from anything else that is dim.
    const auto [darkest, brightest] = std::ranges::minmax(sketch);
    return sum <= std::min(kMostOnAverage, 1 + (brightest - darkest) / 32) * std::ssize(sketch);
}

void to_json(Json& json, const Impression& impression) {
    const auto size = static_cast<int>(impression.sketch.size());
    std::string sketch(AV_BASE64_SIZE(size), '\0');
    av_base64_encode(sketch.data(), static_cast<int>(sketch.size()), impression.sketch.data(), size);
    sketch.pop_back();
    const auto orNull = [](const std::optional<double>& value) { return value ? Json(*value) : Json(); };
    json = {impression.highlights, orNull(impression.sharpness), orNull(impression.motion), impression.seconds, sketch,
            impression.hash};
}

void from_json(const Json& json, Impression& impression) {
    const auto unlessNull = [](const Json& value) {
        return value.is_null() ? std::nullopt : std::optional(value.get<double>());
    };
    const auto& text = json.at(4).get_ref<const std::string&>();
    std::vector<std::uint8_t> sketch(text.size());
    sketch.resize(std::max(0, av_base64_decode(sketch.data(), text.c_str(), static_cast<int>(sketch.size()))));
    impression = {json.at(0), unlessNull(json.at(1)), unlessNull(json.at(2)),
                  json.at(3), std::move(sketch),      json.at(5)};
}

}  // namespace danlu
