#pragma once

#include <string>
#include <string_view>

// A text with its numbers as they are read aloud: whole numbers with or without commas, decimals and percentages.
// What starts with 0 or is longer than 12 digits is read digit by digit.

namespace danlu {

/// Also ordinals: "21st".
std::u32string withEnglishNumbers(std::u32string_view text);

/// Also years: "2024年".
std::u32string withChineseNumbers(std::u32string_view text);

}  // namespace danlu
