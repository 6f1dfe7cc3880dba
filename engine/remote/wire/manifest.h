#pragma once

#include <vector>

#include "base/files.h"

namespace danlu::remote {

/// A file that is to lie there.
struct ManifestEntry {
    /// Relative, and in any encoding.
    fs::path name;
    std::int64_t bytes = 0;
    std::string checksum;
    /// As `modifiedAt` gives it. A dataset's marks know a renamed file by it.
    std::int64_t modified = 0;

    bool operator==(const ManifestEntry&) const = default;
};

using Manifest = std::vector<ManifestEntry>;

/// The checksum of this text names a set of inputs.
std::string encodeManifest(const Manifest& manifest);
/// Throws Error, also for a name that would leave its folder.
Manifest decodeManifest(std::string_view text);

/// Whether the name leads to something below a folder: it is relative, and has no "." or ".." in it.
bool leadsDownwards(const fs::path& name);
/// The same, and it is fit to be given by another machine: short, not hidden, and without control characters.
bool isPlainName(const fs::path& name);

}  // namespace danlu::remote
