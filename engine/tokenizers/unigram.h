#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/json.h"

namespace danlu {

/// Splits words into the pieces of a vocabulary whose scores have the highest sum.
class Unigram {
public:
    /// Takes the "model" of a tokenizer.json. Throws Json::exception if that is malformed.
    explicit Unigram(const Json& model);

    void appendIds(std::u32string_view word, std::vector<std::int64_t>& ids) const;

private:
    struct Piece {
        std::int64_t id = 0;
        double score = 0;
    };

    /// The last piece of the best way to spell a word up to some position.
    struct Step {
        std::size_t start = 0;
        std::int64_t id = 0;
        double total = 0;
    };

    [[nodiscard]] std::vector<Step> bestSteps(std::u32string_view word) const;

    std::unordered_map<std::u32string, Piece> m_pieces;
    std::size_t m_longestPiece = 1;
    Piece m_unknown;
    /// If not empty, unknown characters are spelled by their UTF-8 bytes, with these ids.
    std::vector<std::int64_t> m_byteIds;
};

}  // namespace danlu
