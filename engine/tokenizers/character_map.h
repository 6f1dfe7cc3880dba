#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace danlu {

/// SentencePiece's compiled table of replacements, which a tokenizer.json calls "Precompiled".
class CharacterMap {
public:
    /// Both throw std::invalid_argument if the table is malformed.
    explicit CharacterMap(std::string_view table);
    static CharacterMap fromBase64(std::string_view text);

    std::u32string operator()(std::u32string_view text) const;

private:
    /// The replacement for the shortest key that `text` starts with.
    [[nodiscard]] std::optional<std::u32string> lookUp(std::u32string_view text) const;

    /// A double-array trie over UTF-8 bytes, whose values are offsets into m_replacements.
    std::vector<std::uint32_t> m_nodes;
    /// Each ends with a zero byte.
    std::string m_replacements;
};

}  // namespace danlu
