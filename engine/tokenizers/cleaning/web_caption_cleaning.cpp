// What is removed, and in which order, follows `clean_caption` in hpcaitech/Open-Sora (Apache-2.0). The model knows
// only text that went through it, quirks included.

#include "tokenizers/cleaning/web_caption_cleaning.h"

#include <algorithm>
#include <cctype>

#include "tokenizers/cleaning/caption_cleaning.h"
#include "tokenizers/cleaning/html_references.h"
#include "tokenizers/pattern.h"
#include "tokenizers/unicode.h"

namespace danlu {
namespace {

/// Far more than the model reads. Some patterns take quadratic time.
constexpr std::size_t kMostCharacters = 8192;

struct Rule {
    explicit Rule(std::string_view expression, std::u32string with = {})
        : pattern(expression), replacement(std::move(with)) {}

    Pattern pattern;
    std::u32string replacement;
    /// The replacement follows the match instead.
    bool appends = false;
};

Rule spaceAfter(std::string_view expression) {
    Rule rule(expression, U" ");
    rule.appends = true;
    return rule;
}

std::u32string applied(const std::vector<Rule>& rules, std::u32string text) {
    for (const Rule& rule : rules) {
        std::u32string result;
        for (const Pattern::Piece& piece : rule.pattern.split(text)) {
            if (!piece.matches || rule.appends) result += piece.text;
            if (piece.matches) result += rule.replacement;
        }
        text = std::move(result);
    }
    return text;
}

std::string percentDecoded(std::string_view text) {
    const auto isHex = [&](std::size_t at) {
        return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
    };
    std::string bytes;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '%' && isHex(at + 1) && isHex(at + 2)) {
            bytes += static_cast<char>(std::stoi(std::string(text.substr(at + 1, 2)), nullptr, 16));
            at += 2;
        } else {
            bytes += text[at] == '+' ? ' ' : text[at];
        }
    }
    return bytes;
}

std::u32string trimmed(std::u32string_view text) {
    return std::u32string(unicode::withoutLeadingSpace(unicode::withoutTrailingSpace(text)));
}

Rule link(const std::string& scheme) {
    return Rule(R"(\b(?:)" + scheme + R"(:(?:/{1,3}|[a-zA-Z0-9%]))" +
                R"(|[a-zA-Z0-9.-]+\.(?:com|co|ru|net|org|edu|gov|it)[\w/-]*\b/?(?!@)))");
}

std::u32string cleanOnce(std::u32string text) {
    static const std::string fileType = "(?:png|jpe?g|bmp|webp|eps|pdf|apk|mp4)";
    static const std::vector finalSigma{Rule(R"((?<=\p{L})Σ(?!\p{L}))", U"ς")};
    static const std::vector markup{Rule("<person>", U"person"), link("https?"), link("www"),
                                    Rule(R"((?s)<!--.*?-->|</?[a-z][^>]*>)")};
    static const std::vector symbols{
        Rule(R"(@\w+)"),
        Rule(R"([\x{31c0}-\x{9fff}]+)"),
        Rule(R"([-\x{58a}\x{5be}\x{1400}\x{1806}\x{2010}-\x{2015}\x{2e17}\x{2e1a}\x{2e3a}\x{2e3b}\x{2e40}\x{301c})"
             R"(\x{3030}\x{30a0}\x{fe31}\x{fe32}\x{fe58}\x{fe63}\x{ff0d}]+)",
             U"-"),
        Rule("[`´«»“”¨]", U"\""),
        Rule("[‘’]", U"'"),
        Rule("&quot;?|&amp"),
        Rule(R"(\d{1,3}(?:\.\d{1,3}){3})", U" "),
        Rule(R"(\d:\d\d\s+$)"),
        Rule(R"(\\n)", U" "),
        Rule(R"(#(?:\d{1,3}|\d{5,})\b)"),
        Rule(R"(\b\d{6,}\b)"),
        Rule(R"(\S+\.)" + fileType),
        Rule(R"(["']{2,})", U"\""),
        Rule(R"(\.{2,})", U" "),
        Rule(R"([#®•©™&@·º½¾¿¡§~()\[\]{}|\\/*]+)", U" "),
        Rule(R"(\s+\.\s+)", U" ")};
    static const std::vector words{Rule(R"(\b[a-zA-Z]{1,3}\d{3,15}\b)"),
                                   Rule(R"(\b[a-zA-Z]+\d+[a-zA-Z]+\b)"),
                                   Rule(R"(\b\d+[a-zA-Z]+\d+\b)"),
                                   Rule(R"((?:worldwide\s+)?(?:free\s+)?shipping)"),
                                   Rule(R"((?:free\s)?download(?:\sfree)?)"),
                                   Rule(R"(\bclick\s(?:for|on)\s\w+)"),
                                   Rule(R"(\b)" + fileType + R"((?:\simages?)?)"),
                                   Rule(R"(\bpage\s+\d+\b)"),
                                   Rule(R"(\b\d*(?:[a-zA-Z]+\d+){2}[a-zA-Z\d]*\b)", U" "),
                                   Rule(R"(\b\d+\.?\d*[x\x{445}×]\d+\.?\d*\b)"),
                                   Rule(R"(\b\s+:\s+)", U": "),
                                   spaceAfter(R"(\D[,./]\b)"),
                                   Rule(R"(\s+)", U" ")};
    static const std::vector ends{Rule("^['_,:;-]"), Rule("['_,:+-]$"), Rule(R"(^\.\S+$)")};

    text = trimmed(unicode::decode(percentDecoded(unicode::encode(text))));
    text = applied(symbols, unescapeHtml(applied(markup, unicode::lowercased(applied(finalSigma, text)))));
    // So many make it a file name: "this-is-my-cute_cat".
    const auto joinsWords = [](char32_t character) { return character == U'-' || character == U'_'; };
    if (std::ranges::count_if(text, joinsWords) > 3) std::ranges::replace_if(text, joinsWords, U' ');
    text = applied(words, unicode::decode(cleanWanPrompt(unicode::encode(text))));
    const auto isQuote = [](char32_t character) { return character == U'"' || character == U'\''; };
    if (text.size() > 2 && isQuote(text.front()) && isQuote(text.back())) text = text.substr(1, text.size() - 2);
    return trimmed(applied(ends, text));
}

}  // namespace

std::string cleanWebCaption(std::string_view caption) {
    return unicode::encode(cleanOnce(cleanOnce(unicode::decode(caption).substr(0, kMostCharacters))));
}

}  // namespace danlu
