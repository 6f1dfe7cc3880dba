#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/json.h"

namespace danlu {

/// Vocabularies write each byte as a visible character: its own in Latin-1, or else the next unused one after those.
const std::string& letterOf(char byte);

/// Byte-pair encoding: spells a word in bytes, then merges neighbours in the order in which the merges were learnt.
class BytePairs {
public:
    /// Takes the "model" of a tokenizer.json. Throws Json::exception or std::invalid_argument if that is malformed.
    /// With null for its "merges", any two pieces that spell a third are merged, in the order of the third's id.
    explicit BytePairs(const Json& model);

    void appendIds(std::string_view word, std::vector<std::int64_t>& ids) const;

private:
    struct Merge {
        std::uint32_t rank = 0;
        std::uint32_t result = 0;
    };

    [[nodiscard]] std::optional<std::uint32_t> find(const std::string& piece) const;
    void addMerge(const std::string& left, const std::string& right, std::uint32_t rank);
    void addEveryMerge();
    void appendMerged(std::vector<std::uint32_t> symbols, std::vector<std::int64_t>& ids) const;

    std::unordered_map<std::string, std::uint32_t> m_pieces;
    /// By the two ids, the left one in the high half.
    std::unordered_map<std::uint64_t, Merge> m_merges;
    /// Marks a word's last byte.
    std::string m_endOfWord;
    /// Without it, a byte that the vocabulary lacks is dropped.
    std::optional<std::uint32_t> m_unknown;
    /// A word that is in the vocabulary is taken as it is.
    bool m_prefersWholeWords;
};

}  // namespace danlu
