#include "tokenizers/cleaning/caption_cleaning.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "tokenizers/cleaning/html_references.h"
#include "tokenizers/unicode.h"

namespace danlu {
namespace {

bool isIn(char32_t character, std::initializer_list<std::pair<char32_t, char32_t>> ranges) {
    return std::ranges::any_of(
        ranges, [&](const auto& range) { return character >= range.first && character <= range.second; });
}

bool isLatinLigature(char32_t character) {
    return isIn(character, {{U'Ĳ', U'ĳ'}, {U'ŉ', U'ŉ'}, {U'Ǆ', U'ǌ'}, {U'Ǳ', U'ǳ'}, {U'ﬀ', U'ﬆ'}});
}

bool isWidthVariant(char32_t character) {
    return isIn(character, {{0x3000, 0x3000}, {0xFF01, 0xFFEF}});
}

/// Controls with no meaning in text, deprecated format characters, the byte order mark and annotation marks.
bool isUnwanted(char32_t character) {
    return isIn(
        character,
        {{0x00, 0x08}, {0x0B, 0x0B}, {0x0E, 0x1F}, {0x7F, 0x7F}, {0x206A, 0x206F}, {0xFEFF, 0xFEFF}, {0xFFF9, 0xFFFC}});
}

std::u32string plainForm(char32_t character) {
    if (isIn(character, {{U'ʼ', U'ʼ'}, {U'‘', U'‛'}})) return U"'";
    if (isIn(character, {{U'“', U'‟'}})) return U"\"";
    // Taking this ligature apart is not meant to modernise its long s.
    if (character == U'ﬅ') return U"ſt";
    if (isLatinLigature(character) || isWidthVariant(character)) return unicode::compatibilityComposed({&character, 1});
    return {character};
}

/// Removes the colour codes of text copied from a terminal: escape, "[", numbers, a letter.
std::u32string withoutTerminalCodes(std::u32string_view text) {
    std::u32string result;
    while (!text.empty()) {
        const std::size_t last = text.starts_with(U"\x1B[") ? text.find_first_not_of(U"0123456789;", 2) : text.size();
        const bool isCode = last < text.size() && isIn(text[last], {{U'a', U'z'}, {U'A', U'Z'}});
        if (!isCode) result += text.front();
        text.remove_prefix(isCode ? last + 1 : 1);
    }
    return result;
}

std::u32string fixOnce(std::u32string_view line, bool unescape) {
    std::u32string plain;
    for (const char32_t character : unescape ? unescapeCompleteHtml(line) : std::u32string(line)) {
        plain += plainForm(unicode::fromWindows1252(character));
    }
    std::u32string fixed = withoutTerminalCodes(plain);
    std::erase_if(fixed, isUnwanted);
    return unicode::composed(fixed);
}

/// ftfy.fix_text: each line is fixed until it stops changing. From the first "<" on, lines count as HTML, whose
/// references are meant.
std::u32string fixText(std::u32string_view text) {
    std::u32string result;
    bool isHtml = false;
    while (!text.empty()) {
        std::u32string line(text.substr(0, std::min(text.find(U'\n'), text.size() - 1) + 1));
        text.remove_prefix(line.size());
        isHtml = isHtml || line.find(U'<') != std::u32string::npos;
        for (std::u32string before; line != before;) before = std::exchange(line, fixOnce(line, !isHtml));
        result += line;
    }
    return result;
}

std::u32string withSingleSpaces(std::u32string_view text) {
    std::u32string result;
    for (const char32_t character : unicode::withoutLeadingSpace(unicode::withoutTrailingSpace(text))) {
        if (!unicode::isSpace(character)) {
            result += character;
        } else if (!result.ends_with(U' ')) {
            result += U' ';
        }
    }
    return result;
}

}  // namespace

std::string cleanWanPrompt(std::string_view caption) {
    return unicode::encode(withSingleSpaces(unescapeHtml(unescapeHtml(fixText(unicode::decode(caption))))));
}

}  // namespace danlu
