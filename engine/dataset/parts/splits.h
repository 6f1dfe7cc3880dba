#pragma once

#include <span>

#include "dataset/dataset.h"
#include "dataset/edit/captions.h"
#include "dataset/parts/part.h"

// A split changes neither the recording or video nor its text. It is a list of times and texts in a file beside them.

namespace danlu {

inline constexpr std::string_view kSplitsFileName = ".danlu-splits.json";

/// Puts the parts of each split file in its place, or else the cues of its subtitles. What cannot be applied adds to
/// the dataset's notes.
void applySplits(Dataset& dataset, const Reading& reading);

/// Whether it is a scene or a part of a recording, and not a whole file.
bool isPartOfSplit(const DatasetItem& item);
/// Whether it is a recording that is left out for its length, and has not been excluded.
bool needsSplitting(const DatasetItem& item);

/// The item that stands for this part of `whole`.
DatasetItem itemOfPart(const DatasetItem& whole, const FilePart& part, int row = 0);

// These give what must be written, and throw InputError.

/// Gives a recording these parts, such as the sentences that a model heard, each with its draft. `recording` is the
/// whole or any of its present parts. Parts that the user wrote or checked stay, in place of those that cover the same
/// sound, unless it `replaces` them. Either way changesToRestore can bring the earlier parts back.
std::vector<FileChange> changesToSetParts(const DatasetItem& recording, std::vector<FilePart> parts,
                                          bool replaces = false, const std::string& encoding = {});
/// Makes the files of these parts whole again. Their texts are kept for the next split.
std::vector<FileChange> changesToJoin(std::span<const DatasetItem> parts);
/// For one splits file. An edit marks its part as checked, even if the text stays.
std::string editedSplits(const fs::path& file, const FileBytes& bytes, std::span<const CaptionEdit* const> edits,
                         const std::string& encoding);

}  // namespace danlu
