#include "dataset/buckets/groups.h"

#include <algorithm>
#include <map>

namespace danlu {
namespace {

SourceGroup emptyGroup(const Target& target, bool holdsStills) {
    const DataSource& source = target.source;
    SourceGroup group{holdsStills,
                      {"width", "height", "frames", "repeats"},
                      {source.frames, source.height, source.width},
                      source.repeats};
    if (!holdsStills) return group;
    group.size.frames = 1;
    group.keys.frames.clear();
    if (target.medium == Medium::Image) {
        if (!source.resolutions.empty()) group.keys = {.repeats = "repeats", .resolutions = "resolutions"};
        return group;
    }
    group.keys = {"still_width", "still_height", "", "still_repeats"};
    if (source.stills.width > 0) group.size = {1, source.stills.height, source.stills.width};
    if (source.stills.repeats > 0) group.repeats = source.stills.repeats;
    return group;
}

}  // namespace

std::vector<SourceGroup> groupsOf(const Dataset& dataset, const Target& target) {
    std::vector<SourceGroup> groups;
    for (const bool holdsStills : {false, true}) {
        if (!holdsStills && target.medium == Medium::Image) continue;
        SourceGroup group = emptyGroup(target, holdsStills);
        std::map<Bucket, int> buckets;
        for (const DatasetItem& item : dataset.items) {
            if (!item.picture || item.picture->isStill() != holdsStills) continue;
            ++group.items;
            if (!item.usable) continue;
            ++group.usable;
            const std::vector<Window>& windows = item.usage.windows;
            for (const Window& window : windows) ++buckets[window.bucket];
            // Under a bucket table, an item gives one of its windows each time.
            const bool drawsOne = !windows.empty() && windows.front().chance;
            group.samples += (drawsOne ? 1 : std::ssize(windows)) * item.usage.repeats;
        }
        if (!buckets.empty())
            group.commonest =
                std::ranges::max_element(buckets, {}, [](const auto& each) { return each.second; })->first;
        if (group.items > 0) groups.push_back(std::move(group));
    }
    return groups;
}

void to_json(Json& json, const SourceGroup& group) {
    json = {{"kind", group.holdsStills ? "stills" : "clips"},
            {"width", group.size.width},
            {"height", group.size.height},
            {"frames", group.size.frames},
            {"repeats", group.repeats},
            {"items", group.items},
            {"usable", group.usable},
            {"samples", group.samples}};
}

}  // namespace danlu
