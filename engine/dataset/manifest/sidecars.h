#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>

#include "dataset/item.h"

namespace danlu {

/// Finds each clip's or recording's own caption file. Names match in any case, as on Windows.
class Sidecars {
public:
    /// Of several files for one clip, that of the first extension is taken. `encoding` is as for readText.
    Sidecars(std::span<const fs::path> files, const std::vector<std::string_view>& extensions, std::string encoding);

    /// The item, with its caption or else a problem that asks for a file of this extension.
    DatasetItem pair(const fs::path& media, std::string_view extension);
    /// Those that belong to no item.
    [[nodiscard]] std::vector<fs::path> unclaimed() const;
    /// Those of an item that took another.
    [[nodiscard]] std::vector<fs::path> passedOver() const;

private:
    std::optional<std::string> findStem(const fs::path& media) const;

    std::string m_encoding;
    std::vector<std::pair<fs::path, std::string>> m_stems;
    std::unordered_map<std::string, fs::path> m_exact;
    std::unordered_set<std::string> m_mediaStems;
    /// The stems that no clip or recording has exactly, by their lower case and by their place.
    std::unordered_multimap<std::string, std::string> m_anyCase;
    std::unordered_multimap<std::string, std::string> m_apart;
    /// How many clips and recordings have each place, and each bare name.
    std::unordered_map<std::string, int> m_places;
    std::unordered_set<std::string> m_claimed;  ///< Stems.
};

}  // namespace danlu
