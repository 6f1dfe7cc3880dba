#pragma once

#include <optional>
#include <string_view>

#include "base/files.h"

namespace danlu {

/// Says which folder of another machine a packed dataset's top stands for, so that the whole paths in its manifests
/// still hold and no manifest has to be rewritten.
struct DatasetOrigin {
    static constexpr std::string_view kFileName = ".danlu-origin.json";

    /// Where the record lies.
    fs::path copy;
    fs::path original;

    /// The nearest record in or above the folder. Throws InputError if it is damaged or of a newer release.
    static std::optional<DatasetOrigin> above(const fs::path& folder);
    /// The text of the record for a new copy of `folder`.
    static std::string recordFor(const fs::path& folder);

    /// Nothing for a path that did not lie in the original folder.
    [[nodiscard]] std::optional<fs::path> inCopy(const fs::path& path) const;
};

}  // namespace danlu
