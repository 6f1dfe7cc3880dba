#pragma once

#include <functional>
#include <span>

#include "dataset/dataset.h"
#include "dataset/edit/captions.h"

// A split changes neither the recording nor its transcript. It is a list of times and texts in a file beside them.

namespace danlu {

inline constexpr std::string_view kSplitsFileName = ".danlu-splits.json";

/// Puts the parts of each split recording in its place. What cannot be applied adds to the dataset's notes.
void applySplits(Dataset& dataset);

/// Whether it is left out for its length, and has not been excluded.
bool needsSplitting(const DatasetItem& item);
bool isPartOfSplit(const DatasetItem& item);

// These give what must be written, and throw InputError.

/// Listens to each recording. If `progress` returns false, nothing is to be written.
std::vector<FileChange> changesToSplit(std::span<const DatasetItem> recordings, const ScanProgress& progress = {});
/// Makes the recordings of these parts whole again. What the user typed is kept for the next split.
std::vector<FileChange> changesToJoin(std::span<const DatasetItem> parts);
/// For one splits file. An edit marks its part as checked, even if the text stays.
std::string editedSplits(const fs::path& file, const FileBytes& bytes, std::span<const CaptionEdit* const> edits);

}  // namespace danlu
