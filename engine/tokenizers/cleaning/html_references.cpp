#include "tokenizers/cleaning/html_references.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "base/installation.h"
#include "tokenizers/unicode.h"

namespace danlu {
namespace {

constexpr std::size_t kLongestName = 32;
constexpr std::size_t kLongestNameInFtfy = 24;
constexpr char32_t kLastCodePoint = 0x10FFFF;

struct Reference {
    /// Counted from after the ampersand.
    std::size_t length = 0;
    std::u32string characters;
};

const std::map<std::u32string, std::u32string, std::less<>>& namedCharacters() {
    static const auto kNamed = [] {
        const Json file = readJsonFile(resourceFolder() / "text" / "html_entities.json");
        std::map<std::u32string, std::u32string, std::less<>> named;
        for (const auto& [name, characters] : file.at("entities").items()) {
            named.emplace(unicode::decode(name), unicode::decode(characters.get<std::string>()));
        }
        return named;
    }();
    return kNamed;
}

std::u32string charactersNumbered(char32_t number) {
    const bool isSurrogate = number >= 0xD800 && number <= 0xDFFF;
    if (number == 0 || isSurrogate || number > kLastCodePoint) return {unicode::kReplacement};
    const bool isControl = (number < U' ' && !unicode::isSpace(number)) || number == U'\v' || number == 0x7F;
    const bool isNoncharacter = (number >= 0xFDD0 && number <= 0xFDEF) || (number & 0xFFFEU) == 0xFFFE;
    if (isControl || isNoncharacter) return {};
    return {unicode::fromWindows1252(number)};
}

std::optional<Reference> numericReference(std::u32string_view text) {
    const bool isHexadecimal = text.starts_with(U"#x") || text.starts_with(U"#X");
    const std::size_t start = isHexadecimal ? 2 : 1;
    const std::u32string_view digitSet = isHexadecimal ? U"0123456789abcdefABCDEF" : U"0123456789";
    const std::size_t end = std::min(text.find_first_not_of(digitSet, start), text.size());
    if (end == start) return {};
    const std::string digits = unicode::encode(text.substr(start, end - start));
    // A number that overflows leaves this value in place.
    std::uint32_t number = kLastCodePoint + 1;
    std::from_chars(digits.data(), digits.data() + digits.size(), number, isHexadecimal ? 16 : 10);
    return Reference{text.substr(end).starts_with(U';') ? end + 1 : end, charactersNumbered(number)};
}

std::optional<Reference> anyReference(std::u32string_view text) {
    if (text.starts_with(U'#')) return numericReference(text);
    for (std::u32string_view name = text.substr(0, kLongestName); !name.empty(); name.remove_suffix(1)) {
        const auto found = namedCharacters().find(name);
        if (found != namedCharacters().end()) return Reference{name.size(), found->second};
    }
    return {};
}

std::optional<Reference> completeReference(std::u32string_view text) {
    std::optional<Reference> reference = anyReference(text);
    if (!reference || text[reference->length - 1] != U';') return {};
    const bool isNumeric = text.starts_with(U'#');
    if (!isNumeric) return reference->length - 1 <= kLongestNameInFtfy ? reference : std::nullopt;
    return reference->characters == U";" ? std::nullopt : reference;
}

std::u32string replaceReferences(std::u32string_view text,
                                 std::optional<Reference> (*referenceAt)(std::u32string_view)) {
    std::u32string result;
    while (!text.empty()) {
        const std::optional<Reference> reference = text.front() == U'&' ? referenceAt(text.substr(1)) : std::nullopt;
        result += reference ? std::u32string_view(reference->characters) : text.substr(0, 1);
        text.remove_prefix(reference ? reference->length + 1 : 1);
    }
    return result;
}

}  // namespace

std::u32string unescapeHtml(std::u32string_view text) {
    return replaceReferences(text, anyReference);
}

std::u32string unescapeCompleteHtml(std::u32string_view text) {
    return replaceReferences(text, completeReference);
}

}  // namespace danlu
