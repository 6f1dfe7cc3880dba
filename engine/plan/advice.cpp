#include "plan/advice.h"

#include <algorithm>
#include <ranges>

namespace danlu {
namespace {

/// Cards that differ by less, as when the desktop sits on one, count as alike.
constexpr double kAlike = 0.85;

/// The largest number up to `most` for which the test holds, or else `fallback`, which lies just below those tried.
int largestThat(int fallback, int most, const std::function<bool(int)>& holds) {
    const auto numbers = std::views::iota(fallback + 1, std::max(fallback, most) + 1);
    return fallback + static_cast<int>(std::ranges::partition_point(numbers, holds) - numbers.begin());
}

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

}  // namespace

std::vector<Advice> adviseSmallerClips(Search& search, const Strategy& lean, const Demand& demand, const JobFile& file,
                                       const Geometry& geometry) {
    // A bucket table has no one size to change.
    if (file.has("data.bucket_config")) return {};
    std::vector<Bucket> all;
    all.reserve(demand.training.size() + 2);
    for (const Load& load : demand.training) all.push_back(load.bucket);
    if (demand.validation) all.push_back(demand.validation->bucket);
    if (const auto& preview = demand.preview) all.push_back({preview->frames, preview->height, preview->width});
    Bucket size = std::ranges::max(all, {}, [](const Bucket& each) { return each.height * each.width; });
    size.frames = std::ranges::max(all, {}, &Bucket::frames).frames;

    const auto fits = [&](const Bucket& limit) { return search.fitsLike(lean, demand.within(limit)); };
    std::vector<Advice> advice;
    const auto offer = [&](const char* code, const Json& values) {
        advice.push_back({settingsWithin(values, file, demand.preview.has_value()), {code, values}});
    };

    const auto framesOf = [&](int strides) { return strides * geometry.frameStride + 1; };
    const int strides = largestThat(-1, (size.frames - 1) / geometry.frameStride - 1,
                                    [&](int count) { return fits({framesOf(count), size.height, size.width}); });
    if (strides >= 0) offer("plan.fewer_frames", {{"frames", framesOf(strides)}});

    const auto scaled = [&](int columns) {
        const int rows = std::max(1, columns * size.height / size.width);
        return Bucket{size.frames, rows * geometry.sideMultiple, columns * geometry.sideMultiple};
    };
    const int columns =
        largestThat(0, size.width / geometry.sideMultiple - 1, [&](int count) { return fits(scaled(count)); });
    if (columns > 0) offer("plan.smaller_size", {{"width", scaled(columns).width}, {"height", scaled(columns).height}});
    return advice;
}

std::vector<Advice> adviseShorterTexts(Search& search, const Strategy& lean, const Demand& demand) {
    constexpr int kStep = 64;
    const int longest =
        std::max(demand.training.front().bucket.frames, demand.validation.value_or(Load()).bucket.frames);
    const auto fits = [&](int steps) { return search.fitsLike(lean, demand.within({steps * kStep, 1, 1})); };
    const int tokens = kStep * largestThat(0, (longest - 1) / kStep, fits);
    if (tokens == 0) return {};
    return {{{{"data.max_tokens", tokens}}, {"plan.shorter_texts", {{"tokens", tokens}}}}};
}

std::vector<RankDevice> withoutWeakest(std::vector<RankDevice> devices) {
    const double mostMemory = static_cast<double>(std::ranges::max(devices, {}, &RankDevice::budgetBytes).budgetBytes);
    const double mostSpeed = std::ranges::max(devices, {}, &RankDevice::flopsPerSecond).flopsPerSecond;
    const auto strength = [&](const RankDevice& device) {
        return std::min(static_cast<double>(device.budgetBytes) / mostMemory, device.flopsPerSecond / mostSpeed);
    };
    const double least = strength(std::ranges::min(devices, {}, strength));
    if (least > kAlike || devices.front().selector.empty()) return {};
    // Its equals go with it, or nothing would be gained.
    std::erase_if(devices, [&](const RankDevice& device) { return strength(device) * kAlike <= least; });
    return devices;
}

std::string selectorOf(const std::vector<RankDevice>& devices) {
    std::string text;
    for (const RankDevice& device : devices) text += (text.empty() ? "" : ",") + device.selector;
    return text;
}

}  // namespace danlu
