#include "dataset/quality/quality_flags.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>
#include <unordered_map>

#include "dataset/buckets/cutting.h"
#include "dataset/file_memo.h"
#include "dataset/item_name.h"
#include "dataset/marks.h"
#include "dataset/media/probe.h"
#include "dataset/problems.h"

namespace danlu {
namespace {

using Impressions = std::vector<std::optional<Impression>>;

Impressions impressionsOf(const Dataset& dataset, const ScanProgress& progress) {
    FileMemo memo(dataset.path, "looks-" + std::to_string(Impression::kVersion) + "-" + probeVersion());
    RangeDecoder decoder;
    const auto total = static_cast<int>(dataset.items.size());
    Impressions all(total);
    std::atomic<int> next = 0;
    const auto lookAtNext = [&] {
        const int index = next++;
        if (index >= total) return false;
        const DatasetItem& item = dataset.items[index];
        if (!item.picture || item.marks.excluded) return true;
        const Json view{partOf(item), item.marks.fromSeconds, item.marks.toSeconds,
                        jsonOf(regionOf(item).value_or(Crop()))};
        try {
            all[index] = memo.recall(
                                 item.path, [&] { return Json(Impression::of(item, decoder)); }, toLine(view))
                             .get<Impression>();
        } catch (const std::exception&) {
            // The scan, or else the job, says what is wrong with the file.
            all[index].reset();
        }
        return true;
    };
    constexpr unsigned kMostLookers = 8;
    std::vector<std::jthread> workers;
    for (unsigned count = 1; count < std::min(std::thread::hardware_concurrency(), kMostLookers); ++count) {
        workers.emplace_back([&](const std::stop_token& stop) {
            while (!stop.stop_requested() && lookAtNext()) {
            }
        });
    }
    while ((!progress || progress(std::min<int>(next, total), total)) && lookAtNext()) {
    }
    workers.clear();
    return all;
}

std::vector<Message> flawsOf(const DatasetItem& item, const Impression& seen) {
    constexpr int kLeastHighlights = 40;
    constexpr double kLeastSharpness = 0.4;
    constexpr double kLeastMotion = 3;
    const Json where{{"path", labelOf(item)}};
    // Too little shows in the dark to judge the rest.
    if (seen.highlights < kLeastHighlights) return {Message{"media_dark", where}};
    std::vector<Message> flaws;
    if (seen.sharpness && *seen.sharpness < kLeastSharpness) flaws.push_back(Message{"media_blurred", where});
    if (seen.motion && *seen.motion < kLeastMotion) flaws.push_back(Message{"media_frozen", where});
    return flaws;
}

}  // namespace

std::vector<int> findNearCopies(std::span<const Impression* const> impressions) {
    // Hashes that differ in up to 7 bits differ in at most one within some quarter, so only those are looked up. The
    // limit on each list keeps thousands of takes before one background from being compared in pairs.
    constexpr int kQuarterBits = 16;
    constexpr int kMostBits = 12;
    constexpr std::size_t kLongestList = 64;
    std::unordered_map<std::uint32_t, std::vector<int>> byQuarter;
    const auto keyAt = [](std::uint64_t hash, int quarter) {
        return static_cast<std::uint32_t>(quarter << kQuarterBits | (hash >> (quarter * kQuarterBits) & 0xFFFFU));
    };
    const auto originalOf = [&](const Impression& own) {
        for (int probe = 0; probe < 4 * (kQuarterBits + 1); ++probe) {
            const auto list = byQuarter.find(keyAt(own.hash, probe % 4) ^ ((1U << (probe / 4)) >> 1U));
            if (list == byQuarter.end()) continue;
            for (const int other : std::span(list->second).last(std::min(list->second.size(), kLongestList))) {
                const Impression& candidate = *impressions[other];
                if (std::popcount(own.hash ^ candidate.hash) <= kMostBits && own.resembles(candidate)) return other;
            }
        }
        return -1;
    };
    std::vector<int> originals;
    for (const Impression* own : impressions) {
        const auto index = static_cast<int>(originals.size());
        if (originals.emplace_back(originalOf(*own)) >= 0) continue;
        for (int quarter = 0; quarter < 4; ++quarter) byQuarter[keyAt(own->hash, quarter)].push_back(index);
    }
    return originals;
}

void flagQuality(Dataset& dataset, const ScanProgress& progress) {
    if (std::ranges::none_of(dataset.items, [](const DatasetItem& item) { return item.picture.has_value(); })) return;
    const Impressions all = impressionsOf(dataset, progress);
    // Only flawless items are compared, so the one that stays of some copies is never excluded for another reason.
    std::vector<int> order;
    for (int index = 0; index < std::ssize(all); ++index) {
        if (!all[index]) continue;
        DatasetItem& item = dataset.items[index];
        const std::vector<Message> flaws = flawsOf(item, *all[index]);
        item.problems.insert(item.problems.end(), flaws.begin(), flaws.end());
        if (flaws.empty() && std::ranges::count(item.problems, "media_duplicate", &Message::code) == 0)
            order.push_back(index);
    }
    std::ranges::sort(order, {}, [&](int index) {
        const DatasetItem& item = dataset.items[index];
        return std::tuple(!item.usable, -std::int64_t{item.picture->width} * item.picture->height, index);
    });
    std::vector<const Impression*> best(order.size());
    std::ranges::transform(order, best.begin(), [&](int index) { return &*all[index]; });
    const std::vector<int> originals = findNearCopies(best);
    for (std::size_t place = 0; place < order.size(); ++place) {
        if (originals[place] < 0) continue;
        DatasetItem& copy = dataset.items[order[place]];
        const DatasetItem& original = dataset.items[order[originals[place]]];
        copy.problems.push_back(
            Message{"media_nearly_repeated", {{"path", labelOf(copy)}, {"original", labelOf(original)}}});
    }
}

bool isFlaggedForQuality(const DatasetItem& item) {
    using enum ProblemKind;
    return !item.marks.excluded && std::ranges::any_of(std::array{Blurred, Frozen, Dark, NearDuplicate},
                                                       [&](ProblemKind kind) { return hasProblem(item, kind); });
}

std::vector<FileChange> changesToExcludeFlagged(std::span<const DatasetItem> items) {
    std::vector<MarkEdit> edits;
    for (const DatasetItem& item : items) {
        if (isFlaggedForQuality(item)) edits.emplace_back(MarkEdit::of(item)).marks.excluded = true;
    }
    return changesFor(edits);
}

}  // namespace danlu
