#include "tokenizers/unicode.h"

#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <stdexcept>

namespace danlu::unicode {
namespace {

utf8proc_int32_t codePoint(char32_t character) {
    return static_cast<utf8proc_int32_t>(character);
}

std::u32string normalised(std::u32string_view text, int options) {
    const std::string utf8 = encode(text);
    const std::vector<utf8proc_uint8_t> bytes(utf8.begin(), utf8.end());
    utf8proc_uint8_t* result = nullptr;
    const utf8proc_ssize_t length =
        utf8proc_map(bytes.data(), std::ssize(bytes), &result, static_cast<utf8proc_option_t>(options));
    const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(result, &std::free);
    if (length < 0) throw std::runtime_error(utf8proc_errmsg(length));
    return decode(std::string(result, result + length));
}

}  // namespace

std::u32string decode(std::string_view utf8) {
    const std::vector<utf8proc_uint8_t> bytes(utf8.begin(), utf8.end());
    std::u32string text;
    for (utf8proc_ssize_t at = 0; at < std::ssize(bytes);) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t length = utf8proc_iterate(&bytes[at], std::ssize(bytes) - at, &character);
        text += length > 0 ? static_cast<char32_t>(character) : kReplacement;
        at += length > 0 ? length : 1;
    }
    return text;
}

std::string encode(std::u32string_view text) {
    std::string utf8;
    for (const char32_t character : text) {
        std::array<utf8proc_uint8_t, 4> bytes{};
        const utf8proc_ssize_t length = utf8proc_encode_char(codePoint(character), bytes.data());
        utf8.append(bytes.begin(), bytes.begin() + length);
    }
    return utf8;
}

std::u32string composed(std::u32string_view text) {
    return normalised(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::u32string compatibilityComposed(std::u32string_view text) {
    return normalised(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
}

std::u32string lowercased(std::u32string_view text) {
    std::u32string result;
    for (const char32_t character : text) {
        result += static_cast<char32_t>(utf8proc_tolower(codePoint(character)));
        // The only letter that becomes two.
        if (character == U'İ') result += U'\u0307';
    }
    return result;
}

std::vector<std::u32string_view> graphemes(std::u32string_view text) {
    std::vector<std::u32string_view> found;
    utf8proc_int32_t state = 0;
    std::size_t start = 0;
    for (std::size_t end = 1; end <= text.size(); ++end) {
        if (end == text.size() ||
            utf8proc_grapheme_break_stateful(codePoint(text[end - 1]), codePoint(text[end]), &state)) {
            found.push_back(text.substr(start, end - start));
            start = end;
        }
    }
    return found;
}

bool isSpace(char32_t character) {
    const utf8proc_category_t category = utf8proc_category(codePoint(character));
    return (character >= U'\t' && character <= U'\r') || character == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

std::u32string_view withoutLeadingSpace(std::u32string_view text) {
    while (!text.empty() && isSpace(text.front())) text.remove_prefix(1);
    return text;
}

std::u32string_view withoutTrailingSpace(std::u32string_view text) {
    while (!text.empty() && isSpace(text.back())) text.remove_suffix(1);
    return text;
}

char32_t fromWindows1252(char32_t character) {
    constexpr char32_t kFirst = 0x80;
    constexpr std::u32string_view kCharacters = U"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
    return character >= kFirst && character - kFirst < kCharacters.size() ? kCharacters[character - kFirst] : character;
}

}  // namespace danlu::unicode
