#include "drafting/transcripts/chinese.h"

#include "base/scripts.h"
#include "tokenizers/unicode.h"

namespace danlu::drafting {

bool isChinese(std::string_view language) {
    return language == "zh" || language == "yue";
}

void punctuateAsChinese(std::vector<Span>& tokens) {
    constexpr std::u32string_view kNarrow = U",.?!:;﹐﹔";
    constexpr std::u32string_view kWide = U"，。？！：；，；";
    std::u32string whole;
    for (const Span& token : tokens) whole += unicode::decode(token.text);
    // Before the first letter, a space is dropped as it is after a stop.
    char32_t last = U'。';
    std::size_t offset = 0;
    for (Span& token : tokens) {
        std::u32string rewritten;
        for (char32_t character : unicode::decode(token.text)) {
            const std::size_t following = whole.find_first_not_of(U' ', ++offset);
            const bool precedesHan = following != std::u32string::npos && isSyllabic(whole[following]);
            if (character == U' ' && (kWide.find(last) != std::u32string_view::npos || last == U'、')) continue;
            if (character == U' ' && isSyllabic(last) && precedesHan) character = U'，';
            if (const std::size_t mark = kNarrow.find(character);
                mark != std::u32string_view::npos && (isSyllabic(last) || precedesHan)) {
                character = kWide[mark];
            }
            rewritten += last = character;
        }
        token.text = unicode::encode(rewritten);
    }
    if (isSyllabic(last)) tokens.push_back({"。", tokens.back().toSeconds, tokens.back().toSeconds});
}

}  // namespace danlu::drafting
