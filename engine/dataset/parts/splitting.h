#pragma once

#include <functional>
#include <span>

#include "dataset/dataset.h"
#include "dataset/edit/file_change.h"

namespace danlu {

/// Called on the caller's thread with the seconds of sound or video that are done. Returning false cancels.
using SplitProgress = std::function<bool(double doneSeconds, double totalSeconds)>;

struct Splitting {
    /// What must be written. After cancelling, it holds the files that were finished.
    std::vector<FileChange> changes;
    /// How many files get parts, and how many parts those are. A video of one shot stays whole.
    int files = 0;
    int parts = 0;
    /// One for each file that could not be split.
    std::vector<Message> failures;
    bool isCancelled = false;
};

/// Whether findSplits would look at it: a whole video, or a recording that needsSplitting.
bool canBeSplit(const DatasetItem& item);

/// Cuts those of the examined items that canBeSplit: recordings at their pauses, and videos into their scenes. What it
/// finds in a video is remembered, so a run that was interrupted goes on with the next file.
Splitting findSplits(std::span<const DatasetItem> items, const SplitProgress& progress = {});

}  // namespace danlu
