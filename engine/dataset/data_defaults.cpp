#include "dataset/data_defaults.h"

#include <algorithm>
#include <cmath>

#include <functional>
#include "base/error.h"
#include "dataset/buckets/cutting.h"
#include "dataset/report.h"
#include "job/job_file.h"
#include "job/settings.h"

namespace danlu {
namespace {

/// Evenly spread over the dataset, so that the choice depends on nothing but its listing.
std::vector<DatasetItem> someItemsOf(const Dataset& dataset) {
    constexpr std::size_t kMostExamined = 64;
    std::vector<const DatasetItem*> included;
    for (const DatasetItem& item : dataset.items) {
        const auto lacksCaption = [](const Message& problem) { return kindOf(problem) == ProblemKind::NoCaption; };
        if (!item.marks.excluded && std::ranges::none_of(item.problems, lacksCaption)) included.push_back(&item);
    }
    std::vector<DatasetItem> some;
    const std::size_t count = std::min(included.size(), kMostExamined);
    some.reserve(count);
    for (std::size_t index = 0; index < count; ++index) some.push_back(*included[index * included.size() / count]);
    return some;
}

/// What is wrong with the dataset is for its own scan to say.
std::vector<DatasetItem> examineSome(const DataSource& source) try {
    if (source.path.empty()) return {};
    Dataset dataset = openDataset(source.path, Reading::of(source));
    dataset.items = someItemsOf(dataset);
    examineDataset(dataset);
    return std::move(dataset.items);
} catch (const InputError&) {
    return {};
}

std::int64_t areaOf(const PictureTrack& picture) {
    return std::int64_t{picture.width} * picture.height;
}

template <class Measure>
const PictureTrack& medianBy(std::vector<PictureTrack>& pictures, Measure measure) {
    std::ranges::sort(pictures, {}, measure);
    return pictures[pictures.size() / 2];
}

/// The keys of a size with the picture's shape, and no more than `area` pixels.
void setSize(Json& defaults, const std::string& prefix, const PictureTrack& picture, double area, int multiple) {
    const double scale = std::min(1.0, std::sqrt(area / static_cast<double>(areaOf(picture))));
    const Setting& range = findSetting("data.width");
    for (const auto& [key, side] : {std::pair("width", picture.width), std::pair("height", picture.height)}) {
        const auto allowed = static_cast<int>(std::min(side * scale, range.maximum));
        defaults[prefix + key] = std::max({allowed / multiple * multiple, multiple, static_cast<int>(range.minimum)});
    }
}

/// A still is one frame, so it can be larger than a clip and still need less memory.
double mostAreaOfStills(double clipArea, int frames, const Geometry& geometry) {
    constexpr double kMostPixelsOfStill = 1024 * 1024;
    constexpr int kMostTimesOfClip = 4;
    const int latentFrames = (frames - 1) / geometry.frameStride + 1;
    return std::max(clipArea, std::min(kMostPixelsOfStill, clipArea * std::min(latentFrames, kMostTimesOfClip)));
}

void capSize(Json& defaults, std::vector<PictureTrack> clips, int frames, const Geometry& geometry) {
    const double area = defaults.value("data.width", 0.0) * defaults.value("data.height", 0.0);
    if (clips.empty() || area == 0) return;
    std::vector<PictureTrack> stills;
    std::ranges::copy_if(clips, std::back_inserter(stills), &PictureTrack::isStill);
    std::erase_if(clips, std::mem_fn(&PictureTrack::isStill));
    const PictureTrack main = medianBy(clips.empty() ? stills : clips, areaOf);
    if (static_cast<double>(areaOf(main)) < area) setSize(defaults, "data.", main, area, geometry.sideMultiple);
    if (stills.empty()) return;
    const PictureTrack still = medianBy(stills, areaOf);
    const double most = mostAreaOfStills(area, frames, geometry);
    // Where the stills would get the same area anyway, one size is enough.
    const double wanted = std::min(most, static_cast<double>(areaOf(still)));
    if (wanted != std::min(area, static_cast<double>(areaOf(main))))
        setSize(defaults, "data.still_", still, most, geometry.sideMultiple);
}

void capRate(Json& defaults, std::vector<PictureTrack> pictures) {
    std::erase_if(pictures, [](const PictureTrack& picture) { return picture.seconds <= 0; });
    if (pictures.empty()) return;
    const PictureTrack& median = medianBy(pictures, &PictureTrack::fps);
    if (!stuttersAt(median, defaults.value("data.fps", 0.0))) return;
    defaults["data.fps"] = std::max(std::round(median.fps() * 100) / 100, findSetting("data.fps").minimum);
}

PictureTrack croppedPictureOf(const DatasetItem& item, const DataSource& source) {
    PictureTrack picture = item.picture.value();
    if (const auto region = regionOf(item, source.cropsBars); region && region->width > 0 && region->height > 0)
        std::tie(picture.width, picture.height) = std::pair(region->width, region->height);
    return picture;
}

}  // namespace

int framesToHear(const Geometry& geometry) {
    constexpr double kSecondsOfSentence = 3;
    if (!geometry.hasSound()) return 0;
    const auto frames = static_cast<int>(kSecondsOfSentence * geometry.fpsWithSound);
    return geometry.lengthWithin(frames + geometry.frameStride - 1);
}

Json shapedForGoal(Json defaults, const JobFile& job, const Geometry& geometry) {
    // Smaller pictures have nothing to spare.
    constexpr int kSmallestSideToShrink = 400;
    const std::string goal = job.values().value("goal", "");
    if (goal.empty() || !defaults.contains("data.frames")) return defaults;
    // Rules of thumb: a style shows in a second or two, a likeness in less, and motion needs few pixels.
    int frames = defaults.at("data.frames");
    if (goal == "style") frames = std::min(frames, std::max(33, framesToHear(geometry)));
    if (goal == "subject") frames = std::min(frames, std::max(17, framesToHear(geometry)));
    defaults["data.frames"] = geometry.lengthWithin(frames);
    if (goal != "motion" ||
        std::min(defaults.value("data.width", 0), defaults.value("data.height", 0)) < kSmallestSideToShrink)
        return defaults;
    for (const char* side : {"data.width", "data.height"}) {
        const double pixels = defaults.at(side).get<double>() * std::sqrt(0.5);
        defaults[side] = std::lround(pixels / geometry.sideMultiple) * geometry.sideMultiple;
    }
    return defaults;
}

Json cappedByDatasets(Json defaults, const JobFile& job, const Geometry& geometry, const Dataset* scanned) {
    std::vector<PictureTrack> forSize;
    std::vector<PictureTrack> forRate;
    const std::vector<DataSource> sources = readSources(job);
    for (const DataSource& source : sources) {
        const bool leavesSize = source.width == 0 && source.height == 0 && source.bucketRules.empty();
        const bool leavesRate =
            source.fps == 0 && source.frameInterval == 0 && !defaults.contains("data.frame_interval");
        // A large folder of small pictures for regularisation must not shrink the subject's.
        if ((!leavesSize && !leavesRate) || source.role != SourceRole::Teach) continue;
        const bool isScanned = scanned != nullptr && &source == &sources.front();
        for (const DatasetItem& item : isScanned ? someItemsOf(*scanned) : examineSome(source)) {
            if (!item.picture) continue;
            const PictureTrack picture = croppedPictureOf(item, source);
            if (leavesSize) forSize.push_back(picture);
            if (leavesRate) forRate.push_back(picture);
        }
    }
    capSize(defaults, std::move(forSize), job.values().value("data.frames", defaults.value("data.frames", 1)),
            geometry);
    // Half of the user's size and half of ours would be nobody's.
    if (job.has("data.still_width") || job.has("data.still_height")) {
        for (const char* key : {"data.still_width", "data.still_height"}) defaults.erase(key);
    }
    // At any other rate than its own, a model with sound would learn the clips at another speed.
    if (!geometry.hasSound()) capRate(defaults, std::move(forRate));
    return defaults;
}

Json sizedForStills(Json defaults, const JobFile& job) {
    if (job.has("data.width") || job.has("data.height")) defaults.erase("data.resolutions");
    if (const std::vector<int> sides = readSources(job).front().resolutions; !sides.empty())
        defaults["data.width"] = defaults["data.height"] = sides.back();
    return defaults;
}

bool stuttersAt(const PictureTrack& picture, double fps) {
    // 23.976 fps passes for 24, and a GIF's rounded delays for the rate that they stand for.
    constexpr double kLeastShare = 0.96;
    return picture.seconds > 0 && picture.fps() < kLeastShare * fps;
}

}  // namespace danlu
