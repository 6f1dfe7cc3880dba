#include "tokenizers/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 32
#include <pcre2.h>

#include <stdexcept>

#include "tokenizers/unicode.h"

namespace danlu {
namespace {

/// PCRE2's \s also takes U+180E, which Unicode and Hugging Face's engine do not count as a space.
std::vector<PCRE2_UCHAR> withUnicodeSpaces(std::u32string_view expression) {
    std::u32string result;
    while (!expression.empty()) {
        const std::u32string_view item = expression.substr(0, expression.front() == U'\\' ? 2 : 1);
        result += item == U"\\s" ? U"\\p{White_Space}" : item == U"\\S" ? U"\\P{White_Space}" : item;
        expression.remove_prefix(item.size());
    }
    return {result.begin(), result.end()};
}

}  // namespace

struct Pattern::Compiled {
    std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code;
};

Pattern::Pattern(std::string_view expression) {
    const std::vector<PCRE2_UCHAR> units = withUnicodeSpaces(unicode::decode(expression));
    int error = 0;
    PCRE2_SIZE position = 0;
    pcre2_code* code = pcre2_compile(units.data(), units.size(), PCRE2_UTF | PCRE2_UCP, &error, &position, nullptr);
    if (code == nullptr) throw std::invalid_argument("A malformed regular expression");
    m_compiled = std::make_shared<Compiled>(Compiled{{code, &pcre2_code_free}});
}

std::vector<Pattern::Piece> Pattern::split(std::u32string_view text) const {
    const std::vector<PCRE2_UCHAR> units(text.begin(), text.end());
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create_from_pattern(m_compiled->code.get(), nullptr), &pcre2_match_data_free);
    std::vector<Piece> pieces;
    std::size_t done = 0;
    // The text is valid, and checking it again for each match would take quadratic time.
    while (done < text.size() && pcre2_match(m_compiled->code.get(), units.data(), units.size(), done,
                                             PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr) > 0) {
        const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
        if (bounds[0] > done) pieces.push_back({text.substr(done, bounds[0] - done), false});
        pieces.push_back({text.substr(bounds[0], bounds[1] - bounds[0]), true});
        done = bounds[1];
    }
    if (done < text.size()) pieces.push_back({text.substr(done), false});
    return pieces;
}

}  // namespace danlu
