#pragma once

#include <span>

#include "dataset/dataset.h"
#include "dataset/edit/file_change.h"
#include "dataset/quality/impression.h"

namespace danlu {

/// Adds a problem to each examined picture that is blurred, frozen, very dark or nearly a copy. Such items still train.
/// It decodes a few frames of each and remembers what they show, so a scan does not include it, and a second call is
/// quick. If `progress` returns false, only the items seen so far are flagged.
void flagQuality(Dataset& dataset, const ScanProgress& progress = {});

/// Whether it has one of those problems, and is not excluded yet. Of near copies, the best has none.
bool isFlaggedForQuality(const DatasetItem& item);
/// What must be written to exclude those of the items that are. Throws InputError.
std::vector<FileChange> changesToExcludeFlagged(std::span<const DatasetItem> items);

/// For each impression, the index of an earlier one that it resembles and that is no copy itself, or -1.
std::vector<int> findNearCopies(std::span<const Impression* const> impressions);

}  // namespace danlu
