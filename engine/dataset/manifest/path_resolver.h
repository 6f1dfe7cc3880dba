#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "base/files.h"
#include "dataset/manifest/origin.h"

namespace danlu {

/// Finds what a manifest names, though it may have been written on Windows or before the dataset was moved.
class PathResolver {
public:
    explicit PathResolver(fs::path folder) : m_folder(std::move(folder)), m_origin(DatasetOrigin::above(m_folder)) {}

    /// If nothing is found, the path as written, from the folder.
    fs::path resolve(std::string_view written);

private:
    [[nodiscard]] std::optional<fs::path> inPack(const fs::path& path) const;
    [[nodiscard]] std::vector<fs::path> candidates(const fs::path& path, bool isAbsolute) const;
    std::optional<fs::path> findInAnyCase(const fs::path& path);

    fs::path m_folder;
    std::optional<DatasetOrigin> m_origin;
    /// For each folder that was searched, its entries by their folded names.
    std::map<fs::path, std::multimap<std::string, fs::path>> m_entries;
};

}  // namespace danlu
