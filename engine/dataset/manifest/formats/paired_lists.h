#pragma once

#include <optional>

#include "dataset/dataset.h"

// FastVideo and CogVideoX name the clips in videos.txt, and give each its caption on the same line of prompt.txt.

namespace danlu {

struct PairedLists {
    fs::path media;
    fs::path captions;

    /// The pair that a folder holds, or that a file is one of.
    static std::optional<PairedLists> at(const fs::path& folderOrFile);
    /// An item's row is its caption's line, from 0. Throws InputError.
    [[nodiscard]] Dataset list(const std::string& encoding) const;
};

/// All lines, blank ones too, up to the last that is not blank.
std::vector<std::string_view> allLinesOf(std::string_view text, const fs::path& file);

}  // namespace danlu
