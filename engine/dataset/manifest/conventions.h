#pragma once

#include <span>

#include "dataset/dataset.h"

// What other trainers and tools mean by a name or a caption, which would otherwise train differently here.

namespace danlu {

/// A table that a spreadsheet program or a data library keeps in its own format.
bool isWorkbook(const fs::path& file);

/// Where items lack a caption or transcript, names those of the folder's files that may hold them.
void noteUnreadLists(Dataset& dataset, std::span<const fs::path> files);

/// Sets each item's folderRepeats, if the dataset is laid out as for kohya's scripts: all in subfolders like
/// "20_dog". Where only some are, it adds a note.
void readFolderRepeats(Dataset& dataset, const fs::path& folder);

/// Gives a problem to each item whose caption is a placeholder or a program's residue. Returns the caption files that
/// have several lines, which some trainers read as several captions. With `hasTrigger`, "[trigger]" is no fault.
std::vector<fs::path> checkCaptions(Dataset& dataset, bool hasTrigger = false);
/// Gives a problem to a row of texts if a cell of its table holds what a program wrote in place of a value.
void checkCells(DatasetItem& row);

/// Gives this caption to the items that have none.
void giveDefaultCaption(Dataset& dataset, const std::string& caption);

}  // namespace danlu
