#include "base/scripts.h"

#include <unicode/locid.h>
#include <unicode/translit.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/uniset.h>
#include <unicode/uscript.h>

#include <memory>
#include <mutex>
#include <stdexcept>

namespace danlu {
namespace {

class ScriptConverter {
public:
    /// `encoding` is an old one that holds only the characters of the wanted script.
    ScriptConverter(const char* rules, const char* encoding) {
        UErrorCode status = U_ZERO_ERROR;
        m_rules.reset(icu::Transliterator::createInstance(rules, UTRANS_FORWARD, status));
        const icu::LocalUConverterPointer converter(ucnv_open(encoding, &status));
        icu::UnicodeSet native;
        ucnv_getUnicodeSet(converter.getAlias(), native.toUSet(), UCNV_ROUNDTRIP_SET, &status);
        m_foreign.applyIntPropertyValue(UCHAR_SCRIPT, USCRIPT_HAN, status).removeAll(native);
        if (status > U_ZERO_ERROR) throw std::runtime_error(std::string(rules) + ": " + u_errorName(status));
    }

    std::string operator()(const std::string& text) {
        icu::UnicodeString letters = icu::UnicodeString::fromUTF8(text);
        // Some characters belong to both scripts, and the rules would change them where they are right.
        if (m_foreign.containsNone(letters) != 0) return text;
        const std::scoped_lock lock(m_mutex);
        m_rules->transliterate(letters);
        std::string converted;
        return letters.toUTF8String(converted);
    }

private:
    std::mutex m_mutex;
    std::unique_ptr<icu::Transliterator> m_rules;
    icu::UnicodeSet m_foreign;
};

}  // namespace

std::optional<char32_t> foldedLetter(char32_t character) {
    const auto code = static_cast<UChar32>(character);
    return u_isalnum(code) != 0 ? std::optional(static_cast<char32_t>(u_tolower(code))) : std::nullopt;
}

bool isSyllabic(char32_t character) {
    UErrorCode status = U_ZERO_ERROR;
    const UScriptCode script = uscript_getScript(static_cast<UChar32>(character), &status);
    return script == USCRIPT_HAN || script == USCRIPT_HIRAGANA || script == USCRIPT_KATAKANA ||
           script == USCRIPT_HANGUL;
}

std::string englishNameOfLanguage(const std::string& code) {
    icu::UnicodeString name;
    std::string spelt;
    return icu::Locale(code.c_str()).getDisplayLanguage(icu::Locale::getEnglish(), name).toUTF8String(spelt);
}

std::string inSimplified(const std::string& text) {
    static ScriptConverter convert("Traditional-Simplified", "EUC-CN");
    return convert(text);
}

std::string inTraditional(const std::string& text) {
    static ScriptConverter convert("Simplified-Traditional", "Big5");
    return convert(text);
}

}  // namespace danlu
