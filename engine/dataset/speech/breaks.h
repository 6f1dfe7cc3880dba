#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace danlu {

/// A place where a transcript can be divided.
struct TextBreak {
    enum class After : std::uint8_t { Sentence, Clause, Word };

    std::size_t offset = 0;
    After after = After::Sentence;
    /// Roughly how many are spoken before it. The last of a phrase is drawn out, and counts twice.
    double syllables = 0;
};

/// In order, from the start of the UTF-8 text to its end, which are both included.
std::vector<TextBreak> breaksIn(std::string_view transcript);

}  // namespace danlu
