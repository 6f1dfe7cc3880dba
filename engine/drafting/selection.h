#pragma once

#include "dataset/dataset.h"
#include "protocol/drafting.h"

namespace danlu::drafting {

/// The items that `names` stand for, or all if there is no name. A name is a file, from the working folder or from the
/// dataset's; "FILE@SECONDS" is its scene or part that begins then. Throws InputError, also for a dataset that takes
/// no drafts of this kind.
std::vector<const DatasetItem*> namedItems(const Dataset& dataset, DraftKind kind,
                                           const std::vector<std::string>& names);

/// Whether a model has work to do on it: a draft, or cutting it at the sentences of its own transcript. The drafts of
/// this `recipe` are not replaced.
bool needsModel(const DatasetItem& item, DraftKind kind, bool replaces, const std::string& recipe);

/// Why an item that would get a draft cannot, such as a damaged file.
std::optional<Message> obstacleOf(const DatasetItem& item, DraftKind kind, bool replaces);

}  // namespace danlu::drafting
