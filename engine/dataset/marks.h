#pragma once

#include <span>

#include "dataset/dataset.h"
#include "dataset/edit/file_change.h"

namespace danlu {

/// One in each folder with marked clips, so that marks hold whichever folder or manifest names a clip.
inline constexpr std::string_view kMarksFileName = ".danlu-marks.json";

/// Sets each item's marks. Where a marks file cannot be read, any item of its folder may be excluded, so all get that
/// problem.
void readMarks(Dataset& dataset);

struct MarkEdit {
    fs::path path;
    Marks marks;
    std::string part;  ///< See partOf.

    /// With the marks that the item has now.
    static MarkEdit of(const DatasetItem& item);
};

/// What an item is called in the files that Danlu keeps in its folder.
std::string markKey(const fs::path& file, const std::string& part);

/// A crop as Danlu's files and reports hold it. Reading throws Json::exception.
Json jsonOf(const Crop& crop);
Crop cropIn(const Json& json);

/// What must be written to give these files these marks. Throws InputError.
std::vector<FileChange> changesFor(std::span<const MarkEdit> edits);

}  // namespace danlu
