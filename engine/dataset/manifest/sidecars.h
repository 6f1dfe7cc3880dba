#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>

#include "dataset/item.h"

namespace danlu {

/// Finds caption files whatever their case, as Windows does, but prefers the exact name.
class Sidecars {
public:
    /// Of several files for one clip, that of the first extension is taken.
    Sidecars(std::span<const fs::path> files, const std::vector<std::string_view>& extensions);

    /// "clip.txt", or "clip.mp4.txt" as some captioning tools write.
    std::optional<fs::path> claim(const fs::path& media);
    /// The item, with its caption or else a problem that asks for a file of this extension.
    DatasetItem pair(const fs::path& media, std::string_view extension);
    [[nodiscard]] std::vector<fs::path> unclaimed() const;

private:
    std::vector<std::pair<fs::path, std::string>> m_stems;
    std::unordered_map<std::string, fs::path> m_exact;
    std::unordered_map<std::string, std::string> m_anyCase;  ///< The exact stems.
    std::unordered_set<std::string> m_claimed;               ///< Stems.
};

void readSidecar(DatasetItem& item, const fs::path& file);

}  // namespace danlu
