#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace danlu::unicode {

inline constexpr char32_t kReplacement = 0xFFFD;

/// Each byte that is not part of valid UTF-8 becomes U+FFFD.
std::u32string decode(std::string_view utf8);
std::string encode(std::u32string_view text);

/// Normal form C.
std::u32string composed(std::u32string_view text);
/// Normal form KC, which also replaces ligatures and variants of width by their plain letters.
std::u32string compatibilityComposed(std::u32string_view text);

/// Each character by itself, whatever its neighbours are.
std::u32string lowercased(std::u32string_view text);

/// What a reader takes for single characters: a letter with its accents, an emoji with its modifiers.
std::vector<std::u32string_view> graphemes(std::u32string_view text);

/// Unicode's White_Space property.
bool isSpace(char32_t character);
std::u32string_view withoutLeadingSpace(std::u32string_view text);
std::u32string_view withoutTrailingSpace(std::u32string_view text);

/// The character that Windows-1252 has in the place of a C1 control code; any other character is returned as it is.
char32_t fromWindows1252(char32_t character);

}  // namespace danlu::unicode
