#pragma once

#include <vector>

#include "base/files.h"

namespace danlu {

/// The files that hold one network: a single file, or shards, whether or not each of them exists.
struct WeightSet {
    std::vector<fs::path> files;

    [[nodiscard]] const fs::path& path() const { return files.front(); }
    /// The file's name, or the one that the shards would have as a single file.
    [[nodiscard]] std::string name() const;
    /// 0 for the name that the libraries load first, more for other usual names, and kUnusualName for the rest.
    [[nodiscard]] int nameRank() const;
    /// The config.json that describes these weights; empty if there is none.
    [[nodiscard]] fs::path configFile() const;

    static constexpr int kUnusualName = 100;
};

bool hasWeightsExtension(const fs::path& file);

/// The sets in a folder, and in those up to `depth` below it, sorted by path. Skips what is hidden or unreadable.
std::vector<WeightSet> weightSetsIn(const fs::path& folder, int depth = 0);

/// The set that a file belongs to, or a folder's own. Throws InputError if a folder holds none or several.
WeightSet weightSetAt(const fs::path& fileOrFolder);

}  // namespace danlu
