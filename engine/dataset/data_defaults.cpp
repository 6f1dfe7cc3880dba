#include "dataset/data_defaults.h"

#include <algorithm>
#include <cmath>

#include <functional>
#include "base/error.h"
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

void capSize(Json& defaults, std::vector<PictureTrack> pictures, int multiple) {
    if (pictures.empty()) return;
    // Stills and clips each have their own, so that small ones of one kind do not shrink the other.
    std::vector<PictureTrack> stills;
    std::ranges::copy_if(pictures, std::back_inserter(stills), &PictureTrack::isStill);
    std::erase_if(pictures, std::mem_fn(&PictureTrack::isStill));
    std::vector<PictureTrack> medians;
    for (std::vector<PictureTrack>* kind : {&stills, &pictures}) {
        if (!kind->empty()) medians.push_back(medianBy(*kind, areaOf));
    }
    const PictureTrack& median = *std::ranges::max_element(medians, {}, areaOf);
    if (areaOf(median) >= defaults.value("data.width", std::int64_t{0}) * defaults.value("data.height", 0)) return;
    const Setting& range = findSetting("data.width");
    for (const auto& [key, side] : {std::pair("data.width", median.width), std::pair("data.height", median.height)}) {
        const auto allowed = static_cast<int>(std::min<double>(side, range.maximum));
        defaults[key] = std::max({allowed / multiple * multiple, multiple, static_cast<int>(range.minimum)});
    }
}

void capRate(Json& defaults, std::vector<PictureTrack> pictures) {
    std::erase_if(pictures, [](const PictureTrack& picture) { return picture.seconds <= 0; });
    if (pictures.empty()) return;
    const PictureTrack& median = medianBy(pictures, &PictureTrack::fps);
    if (!stuttersAt(median, defaults.value("data.fps", 0.0))) return;
    defaults["data.fps"] = std::max(std::round(median.fps() * 100) / 100, findSetting("data.fps").minimum);
}

}  // namespace

Json shapedForGoal(Json defaults, const JobFile& job, const Geometry& geometry) {
    // Smaller pictures have nothing to spare.
    constexpr int kSmallestSideToShrink = 400;
    const std::string goal = job.values().value("goal", "");
    if (goal.empty() || !defaults.contains("data.frames")) return defaults;
    // Rules of thumb: a style shows in a second or two, a likeness in less, and motion needs few pixels.
    int frames = defaults.at("data.frames");
    if (goal == "style") frames = std::min(frames, 33);
    if (goal == "subject") frames = std::min(frames, 17);
    defaults["data.frames"] = (frames - 1) / geometry.frameStride * geometry.frameStride + 1;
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
        if (!leavesSize && !leavesRate) continue;
        const bool isScanned = scanned != nullptr && &source == &sources.front();
        for (const DatasetItem& item : isScanned ? someItemsOf(*scanned) : examineSome(source)) {
            if (item.picture && leavesSize) forSize.push_back(*item.picture);
            if (item.picture && leavesRate) forRate.push_back(*item.picture);
        }
    }
    capSize(defaults, std::move(forSize), geometry.sideMultiple);
    capRate(defaults, std::move(forRate));
    return defaults;
}

bool stuttersAt(const PictureTrack& picture, double fps) {
    // 23.976 fps passes for 24, and a GIF's rounded delays for the rate that they stand for.
    constexpr double kLeastShare = 0.96;
    return picture.seconds > 0 && picture.fps() < kLeastShare * fps;
}

}  // namespace danlu
