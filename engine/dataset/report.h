#pragma once

#include <array>
#include <map>

#include "dataset/problems.h"
#include "dataset/usage.h"

namespace danlu {

/// The ranges of the duration chart: images first, then clips shorter than each of these seconds, then the rest.
inline constexpr std::array kDurationEdges{1, 2, 3, 5, 10, 30, 60};
inline constexpr int kDurationRanges = kDurationEdges.size() + 2;
int durationRangeOf(const DatasetItem& item);

struct SpeakerTotal {
    int listed = 0;
    /// The usable ones.
    int recordings = 0;
    double seconds = 0;
};

/// Counts of items, unless it says otherwise. The browser and the command line show the same one.
struct DatasetSummary {
    int usable = 0;
    int heldOut = 0;  ///< Of the usable ones.
    /// Those that do not train, by their first problem.
    std::map<ProblemKind, int> leftOut;
    int trimmed = 0;
    /// Those whose text a model wrote, and nobody has confirmed.
    int drafts = 0;
    int needingAttention = 0;
    std::map<ProblemKind, int> problems;
    /// The windows of the usable items.
    std::map<Bucket, int> buckets;
    /// The usable items.
    std::array<int, kDurationRanges> durations{};
    /// For a model with sound, the usable items that train it, and those that train their picture only.
    int withSound = 0;
    int pictureOnly = 0;
    /// Also those of whom nothing is usable.
    std::map<std::string, SpeakerTotal> speakers;
    double seconds = 0;  ///< Of the usable recordings.
    int needingSplit = 0;
    /// The usable texts.
    int conversations = 0;
    int documents = 0;
    std::int64_t characters = 0;

    static DatasetSummary of(const Dataset& dataset);
    /// How many items are left out and why, in one line. Nothing if all train.
    [[nodiscard]] std::optional<Message> describeLeftOut() const;
    /// How many items train their sound and how many do not, in one line. Nothing for a model without sound.
    [[nodiscard]] std::optional<Message> describeSound() const;
};

/// What `danlu-cli dataset --json` prints; docs/command-line.md lists the keys.
Json datasetReport(const Dataset& dataset);

}  // namespace danlu
