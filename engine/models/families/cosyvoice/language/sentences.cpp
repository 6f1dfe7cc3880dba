#include "models/families/cosyvoice/language/sentences.h"

#include <algorithm>

#include "dataset/caption_length.h"
#include "tokenizers/cleaning/number_words.h"
#include "tokenizers/pattern.h"
#include "tokenizers/unicode.h"

namespace danlu::cosyvoice {
namespace {

// The makers' lengths of a passage: in characters for Chinese, and otherwise in tokens.
constexpr std::size_t kLongPassage = 80;
constexpr std::size_t kFullPassage = 60;
constexpr std::size_t kShortestLastPassage = 20;

bool hasChinese(std::u32string_view text) {
    return std::ranges::any_of(text, [](char32_t letter) { return letter >= U'\u4e00' && letter <= U'\u9fff'; });
}

bool hasTag(const std::string& text) {
    return text.find("<|") != std::string::npos && text.find("|>") != std::string::npos;
}

std::u32string tidiedChinese(std::u32string text) {
    static const std::vector<std::pair<Pattern, std::u32string_view>> kRules{{Pattern("\\n"), U""},
                                                                             // A space stays only between Latin words.
                                                                             {Pattern("(?<![!-~]) | (?![!-~])"), U""},
                                                                             {Pattern("²"), U"平方"},
                                                                             {Pattern("³"), U"立方"},
                                                                             {Pattern("\\."), U"。"},
                                                                             {Pattern(" - "), U"，"},
                                                                             {Pattern("[（）【】`]"), U""},
                                                                             {Pattern("——"), U" "},
                                                                             {Pattern("[，,、]+$"), U"。"}};
    for (const auto& [pattern, replacement] : kRules) {
        std::u32string replaced;
        for (const Pattern::Piece& piece : pattern.split(text)) replaced += piece.matches ? replacement : piece.text;
        text = std::move(replaced);
    }
    return text;
}

/// Each ends with its mark, and with a quotation mark that follows it.
std::vector<std::u32string> sentencesOf(std::u32string text, bool chinese) {
    const std::u32string_view marks = chinese ? U"。？！；：、.?!;" : U".?!;:";
    if (marks.find(text.back()) == std::u32string_view::npos) text += marks.front();
    std::vector<std::u32string> sentences;
    for (std::size_t start = 0; start < text.size();) {
        std::size_t end = text.find_first_of(marks, start);
        if (end > start) sentences.push_back(text.substr(start, end - start + 1));
        ++end;
        const bool closesQuotation = end < text.size() && (text[end] == U'"' || text[end] == U'”');
        if (closesQuotation && !sentences.empty()) sentences.back() += text[end++];
        start = end;
    }
    return sentences;
}

bool saysSomething(std::u32string_view text) {
    static const Pattern kSpoken(R"([^\p{P}\p{S}\s])");
    return std::ranges::any_of(kSpoken.split(text), &Pattern::Piece::matches);
}

}  // namespace

std::string normaliseForSpeech(const std::string& text) {
    if (hasTag(text)) return text;
    const std::u32string whole = unicode::decode(text);
    const std::u32string_view trimmed = unicode::withoutLeadingSpace(unicode::withoutTrailingSpace(whole));
    return unicode::encode(hasChinese(trimmed) ? tidiedChinese(withChineseNumbers(trimmed))
                                               : withEnglishNumbers(trimmed));
}

std::vector<std::string> spokenPassages(const std::string& text, const Tokenizer& tokenizer) {
    if (hasTag(text)) return {text};
    const std::u32string normalised = unicode::decode(normaliseForSpeech(text));
    if (normalised.empty()) return {};
    const bool chinese = hasChinese(normalised);
    const auto length = [&](const std::u32string& passage) {
        return chinese ? passage.size() : tokenizer.encode(unicode::encode(passage), CaptionLength::kUncut).size();
    };
    std::vector<std::u32string> passages(1);
    for (const std::u32string& sentence : sentencesOf(normalised, chinese)) {
        if (length(passages.back() + sentence) > kLongPassage && length(passages.back()) > kFullPassage)
            passages.emplace_back();
        passages.back() += sentence;
    }
    if (passages.size() > 1 && length(passages.back()) < kShortestLastPassage) {
        passages[passages.size() - 2] += passages.back();
        passages.pop_back();
    }
    std::vector<std::string> spoken;
    for (const std::u32string& passage : passages) {
        if (saysSomething(passage)) spoken.push_back(unicode::encode(passage));
    }
    return spoken;
}

}  // namespace danlu::cosyvoice
