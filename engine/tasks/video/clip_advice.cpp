#include "tasks/video/clip_advice.h"

#include <algorithm>

namespace danlu {
namespace {

/// Sets the keys of `size` for the dataset, and wherever else the job asks for more: in its sources and previews.
Json settingsWithin(const Json& size, const JobFile& file, bool hasPreviews) {
    const auto exceeds = [&](const std::function<int(const std::string&)>& valueOf) {
        std::int64_t wanted = 1;
        std::int64_t limit = 1;
        for (const auto& [name, value] : size.items()) {
            wanted *= valueOf(name);
            limit *= value.get<int>();
        }
        return wanted > limit;
    };
    Json settings = Json::object();
    for (const std::string section : {"data.", "preview."}) {
        if (section == "preview." && !hasPreviews) continue;
        if (!exceeds([&](const std::string& name) { return file.at(section + name).get<int>(); })) continue;
        for (const auto& [name, value] : size.items()) settings[section + name] = value;
    }
    if (size.contains("width")) {
        const Json& values = file.values();
        const auto stillSide = [&](const std::string& name) {
            return values.value("data.still_" + name,
                                values.value("data.still_width", values.value("data.still_height", 0)));
        };
        for (const auto& [name, value] : size.items()) {
            if (exceeds(stillSide)) settings["data.still_" + name] = value;
        }
    }
    Json sources = file.values().value("data.sources", Json::array());
    for (Json& source : sources) {
        const auto valueOf = [&](const std::string& name) {
            return source.value(name, file.at("data." + name).get<int>());
        };
        if (exceeds(valueOf)) source.update(size);
    }
    if (!sources.empty() && sources != file.at("data.sources")) settings["data.sources"] = sources;
    return settings;
}

/// With none left, the size itself applies.
Json resolutionsWithin(const Json& size, const JobFile& file) {
    Json kept = Json::array();
    const DataSource source = readSources(file).front();
    for (const int side : source.resolutions) {
        if (side * side <= size.at("width").get<int>() * size.at("height").get<int>())
            kept.push_back(std::to_string(side));
    }
    return kept;
}

}  // namespace

std::vector<PlanAdvice> adviseSmallerClips(const Shortfall& shortfall, const Geometry& geometry) {
    const JobFile& file = *shortfall.file;
    // A bucket table has no one size to change.
    if (file.has("data.bucket_config")) return {};
    std::vector<Bucket> all = shortfall.buckets;
    if (shortfall.preview) all.push_back(*shortfall.preview);
    // Stills may have a larger size of their own, which matters only if it is they that do not fit.
    if (file.has("data.still_width") || file.has("data.still_height")) {
        const auto isStill = [](const Bucket& each) { return each.frames == 1; };
        if (!std::ranges::all_of(all, isStill))
            std::erase_if(all, [&](const Bucket& each) { return isStill(each) && shortfall.fits(each); });
    }
    Bucket size = std::ranges::max(all, {}, [](const Bucket& each) { return each.height * each.width; });
    size.frames = std::ranges::max(all, {}, &Bucket::frames).frames;

    std::vector<PlanAdvice> advice;
    const auto offer = [&](const char* code, const Json& values) {
        Json settings = settingsWithin(values, file, shortfall.preview.has_value());
        if (file.has("data.resolutions")) settings["data.resolutions"] = resolutionsWithin(values, file);
        advice.push_back({std::move(settings), {code, values}});
    };

    const auto framesOf = [&](int strides) { return strides * geometry.frameStride + geometry.shortestClip; };
    const int strides =
        largestThat(-1, (size.frames - geometry.shortestClip) / geometry.frameStride - 1,
                    [&](int count) { return shortfall.fits({framesOf(count), size.height, size.width}); });
    if (strides >= 0) offer("plan.fewer_frames", {{"frames", framesOf(strides)}});

    const auto scaled = [&](int columns) {
        const int rows = std::max(1, columns * size.height / size.width);
        return Bucket{size.frames, rows * geometry.sideMultiple, columns * geometry.sideMultiple};
    };
    const int columns = largestThat(0, size.width / geometry.sideMultiple - 1,
                                    [&](int count) { return shortfall.fits(scaled(count)); });
    if (columns > 0) offer("plan.smaller_size", {{"width", scaled(columns).width}, {"height", scaled(columns).height}});
    return advice;
}

}  // namespace danlu
