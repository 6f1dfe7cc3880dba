#include "base/terminal_text.h"

#include <langinfo.h>

#include <algorithm>
#include <array>
#include <climits>
#include <clocale>
#include <cuchar>

namespace danlu {
namespace {

/// C0, DEL and C1, and those that reorder the rest of a line.
bool steersTerminal(char32_t letter) {
    return letter < 0x20 || (letter >= 0x7f && letter < 0xa0) || (letter >= 0x202a && letter <= 0x202e) ||
           (letter >= 0x2066 && letter <= 0x2069);
}

locale_t utf8Locale() {
    static const locale_t kLocale = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return kLocale;
}

/// Terminals under the C locale, as in containers and over SSH, show UTF-8.
locale_t terminalLocale() {
    static const locale_t kLocale = ::newlocale(LC_CTYPE_MASK, "", nullptr);
    const bool isPlain = kLocale == nullptr || std::string_view(::nl_langinfo_l(CODESET, kLocale)) == "ANSI_X3.4-1968";
    return isPlain ? utf8Locale() : kLocale;
}

std::u32string lettersOf(std::string_view text) {
    const locale_t before = ::uselocale(utf8Locale());
    std::u32string letters;
    while (!text.empty()) {
        std::mbstate_t state{};
        char32_t letter = 0;
        const std::size_t length = std::mbrtoc32(&letter, text.data(), text.size(), &state);
        const bool isValid = length <= text.size();
        letters += isValid ? letter : U'\ufffd';
        text.remove_prefix(isValid && length > 0 ? length : 1);
    }
    ::uselocale(before);
    return letters;
}

std::string bytesOfLetters(const std::u32string& letters, locale_t locale) {
    const locale_t before = ::uselocale(locale);
    std::string text;
    for (const char32_t letter : letters) {
        std::mbstate_t state{};
        std::array<char, MB_LEN_MAX> bytes{};
        const std::size_t length = std::c32rtomb(bytes.data(), letter, &state);
        text += length <= bytes.size() ? std::string_view(bytes.data(), length) : "?";
    }
    ::uselocale(before);
    return text;
}

}  // namespace

std::string forTerminal(std::string_view text) {
    std::u32string letters = lettersOf(text);
    std::ranges::replace_if(letters, steersTerminal, U' ');
    return bytesOfLetters(letters, terminalLocale());
}

std::string toPrintableLine(const Json& value) {
    std::string line = toLine(value);
    if (std::ranges::none_of(lettersOf(line), steersTerminal)) return line;
    return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace danlu
