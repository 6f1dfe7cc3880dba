#pragma once

#include "dataset/edit/file_change.h"
#include "dataset/item.h"

namespace danlu {

struct CaptionEdit {
    CaptionPlace place;
    std::string before;  ///< As the user saw it.
    std::string after;
};

/// What must be written to give each caption its new text, in its file's own format and with all else left as it is.
/// Throws InputError, as when a caption has been changed by another program since the user saw it.
std::vector<FileChange> changesFor(std::span<const CaptionEdit> edits, const std::string& encoding = {});

/// A caption as it would be read back from a file.
std::string asSaved(std::string_view caption);

}  // namespace danlu
