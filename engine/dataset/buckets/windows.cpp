#include "dataset/buckets/windows.h"

#include <algorithm>

namespace danlu {
namespace {

/// As many as data.windows allows.
constexpr int kMostWindows = 10'000;

/// The first frames of the windows of one length, in a clip with `spare` frames more than that.
std::vector<int> startsOf(const ManifestSettings& settings, int length, int spare) {
    using enum ManifestSettings::Cut;
    std::vector<int> starts{0};
    if (settings.cut == Uniform) {
        for (std::int64_t index = 1; index < settings.uniformCount; ++index) {
            starts.push_back(static_cast<int>(index * spare / (settings.uniformCount - 1)));
        }
    } else if (settings.cut == Chunk || settings.cut == Slide) {
        const int step = settings.cut == Chunk ? length : settings.slideStride;
        while (starts.back() + step <= spare && starts.size() < kMostWindows) starts.push_back(starts.back() + step);
    }
    return starts;
}

}  // namespace

double secondsWithin(const PictureTrack& picture, const ClipSelection& selection) {
    const double to = selection.toSeconds > 0 ? std::min(picture.seconds, selection.toSeconds) : picture.seconds;
    return to - std::max(selection.fromSeconds, 0.0);
}

std::vector<Window> chooseWindows(const PictureTrack& picture, const DataSource& source, const Geometry& geometry,
                                  const ClipSelection& selection) {
    if (picture.isStill()) return {{.bucket = chooseBucket(picture, source, geometry)}};
    const double from = std::max(selection.fromSeconds, 0.0);
    const PictureTrack part{
        .width = picture.width, .height = picture.height, .seconds = secondsWithin(picture, selection)};
    if (part.seconds <= 0) return {};

    const Bucket bucket = chooseBucket(part, source, geometry);
    const int available = framesWithin(part.seconds, source.fps);
    const int count = std::clamp(selection.mostWindows, 1, available / bucket.frames);
    std::vector<Window> windows;
    for (std::int64_t index = 0; index < count; ++index) {
        const std::int64_t firstFrame = index * (available - bucket.frames) / std::max(count - 1, 1);
        windows.push_back({bucket, from + static_cast<double>(firstFrame) / source.fps});
    }
    return windows;
}

std::vector<Window> manifestWindows(const PictureTrack& picture, const ManifestSettings& settings, DataSource source,
                                    const Geometry& geometry, const ClipSelection& selection) {
    const auto headOf = [&](int length) {
        source.frames = length;
        return chooseWindows(picture, source, geometry, {selection.fromSeconds, selection.toSeconds});
    };
    const std::vector<int>& lengths = settings.lengths;
    std::vector<Window> longest = headOf(std::ranges::max(lengths));
    if (longest.empty() || picture.isStill()) return longest;

    const int available = framesWithin(secondsWithin(picture, selection), source.fps);
    std::vector<Window> windows;
    for (const int length : lengths) {
        if (length > available) continue;
        const Window head = headOf(length).front();
        for (const int start : startsOf(settings, head.bucket.frames, available - head.bucket.frames)) {
            windows.push_back({head.bucket, head.startSeconds + start / source.fps});
        }
    }
    return windows.empty() ? longest : windows;
}

}  // namespace danlu
