#include "drafting/transcripts/chinese.h"

#include <unicode/translit.h>
#include <unicode/uscript.h>

#include <mutex>

#include "tokenizers/unicode.h"

namespace danlu::drafting {
namespace {

class ScriptConverter {
public:
    explicit ScriptConverter(const char* name) {
        UErrorCode status = U_ZERO_ERROR;
        m_rules.reset(icu::Transliterator::createInstance(name, UTRANS_FORWARD, status));
        if (!m_rules) throw std::runtime_error(std::string("ICU lacks ") + name + ": " + u_errorName(status));
    }

    std::string operator()(const std::string& text) {
        icu::UnicodeString letters = icu::UnicodeString::fromUTF8(text);
        const std::scoped_lock lock(m_mutex);
        m_rules->transliterate(letters);
        std::string converted;
        return letters.toUTF8String(converted);
    }

private:
    std::mutex m_mutex;
    std::unique_ptr<icu::Transliterator> m_rules;
};

}  // namespace

bool isChinese(std::string_view language) {
    return language == "zh" || language == "yue";
}

bool isSyllabic(char32_t character) {
    UErrorCode status = U_ZERO_ERROR;
    const UScriptCode script = uscript_getScript(static_cast<UChar32>(character), &status);
    return script == USCRIPT_HAN || script == USCRIPT_HIRAGANA || script == USCRIPT_KATAKANA ||
           script == USCRIPT_HANGUL;
}

std::string inSimplified(const std::string& text) {
    static ScriptConverter convert("Traditional-Simplified");
    return convert(text);
}

std::string inTraditional(const std::string& text) {
    static ScriptConverter convert("Simplified-Traditional");
    return convert(text);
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
