#include "drafting/captions/tidying.h"

#include <algorithm>
#include <set>

#include "tokenizers/pattern.h"
#include "tokenizers/unicode.h"

namespace danlu::drafting::captions {
namespace {

std::u32string replaced(std::u32string_view text, const Pattern& pattern, std::u32string_view replacement = {}) {
    std::u32string result;
    for (const Pattern::Piece& piece : pattern.split(text)) result += piece.matches ? replacement : piece.text;
    return result;
}

bool isFoundIn(std::u32string_view text, const Pattern& pattern) {
    return std::ranges::any_of(pattern.split(text), &Pattern::Piece::matches);
}

std::u32string_view stripped(std::u32string_view text) {
    return unicode::withoutTrailingSpace(unicode::withoutLeadingSpace(text));
}

std::u32string plainLine(std::u32string_view answer) {
    static const Pattern kReasoning(R"re((?s)\A.*</think>|<think>.*)re");
    static const Pattern kMarkup(R"re((?m)^ *#+ .*|^ *(?:[-*•]|\d+[.)]) +|\*\*|```\w*|[`\x{FFFD}])re");
    static const Pattern kPreamble(
        R"re((?i)\A\s*(?:(?:sure|certainly|of course|okay)[,.!]\s*|(?:好的|当然)[，。！]\s*)?)re"
        R"re((?:(?:here(?: is|['’]s)|以下是)[^:：.。\n]{0,80}[:：]|(?:caption|description|描述)[:：])?)re");
    static const Pattern kSpaces(R"re([\s\p{Cc}]+)re");
    static const Pattern kQuoted(R"re(\A(?:"[^"]*"|“[^“”]*”)\z)re");
    static const Pattern kLoop(R"re((?!\d)(.{4,80}?)\K\1{2,}|(\p{Han}{1,3}?)\K\2{3,})re");
    const std::u32string bare = replaced(replaced(replaced(answer, kReasoning), kMarkup), kPreamble);
    std::u32string line(stripped(replaced(bare, kSpaces, U" ")));
    if (isFoundIn(line, kQuoted)) line = line.substr(1, line.size() - 2);
    return replaced(line, kLoop);
}

std::u32string withoutOpening(std::u32string_view sentence) {
    static const Pattern kEnglish(
        R"re((?i)\A(?:in (?:the|this) (?:image|picture|photo|photograph|video|clip|footage),? )re"
        R"re((?:we (?:can )?see |there (?:is|are) )?|(?:the|this) (?:image|picture|photo|photograph|video|clip|)re"
        R"re(video clip|footage|scene) (?:(?:shows|depicts|features|captures|displays|presents|portrays|showcases|)re"
        R"re(contains|is of|(?:begins|starts|opens) with)(?: that)? |is (?=an? ))|this is an? (?:image|picture|video) of ))re");
    static const Pattern kChinese(R"re(\A在?(?:[这该]一?[张段幅个]?)?(?:图片|图像|照片|视频|画面|图)[中里]?)re"
                                  R"re((?:(?:展示|显示|呈现|描绘|记录|展现)(?:了|的是|出)|(?<=[中里])(?:，|是|有)))re");
    std::u32string rest = replaced(replaced(sentence, kEnglish), kChinese);
    if (rest.size() < sentence.size() && !rest.empty() && rest[0] >= U'a' && rest[0] <= U'z') rest[0] -= U'a' - U'A';
    return rest;
}

/// The whole clauses of a sentence that was cut off.
std::u32string closedAtLastClause(std::u32string_view sentence) {
    const std::size_t comma = sentence.find_last_of(U",;，；");
    if (comma == std::u32string::npos) return {};
    return std::u32string(sentence.substr(0, comma)) + (sentence[comma] < 0x80 ? U"." : U"。");
}

}  // namespace

std::string tidied(const Description& description) {
    static const Pattern kRefusal(
        R"re((?i)\A(?:(?:i['’]m |i am )?sorry[,.]|i (?:cannot|can['’]t|am unable|apologize)\b|i['’]m unable\b|)re"
        R"re(很?抱歉|对不起|我无法))re");
    static const Pattern kSentence(R"re(.*?(?:[.!?]+["”)]?(?: |\z)|[。！？]+[”）]? ?))re");
    const std::u32string line = plainLine(unicode::decode(description.text));
    if (isFoundIn(line, kRefusal)) return {};
    std::u32string caption;
    std::set<std::u32string> said;
    for (const Pattern::Piece& piece : kSentence.split(line)) {
        std::u32string sentence = withoutOpening(piece.text);
        if (!piece.matches && description.isCutOff) sentence = caption.empty() ? closedAtLastClause(sentence) : U"";
        if (said.insert(unicode::lowercased(stripped(sentence))).second) caption += sentence;
    }
    return unicode::encode(stripped(caption));
}

std::string withTrigger(const std::string& caption, const std::string& trigger) {
    if (trigger.empty()) return caption;
    const std::u32string word = unicode::decode(trigger);
    std::string literal;
    for (const char32_t letter : word) literal += c10::str("\\x{", std::hex, static_cast<std::uint32_t>(letter), "}");
    // Models capitalise the word, and copy the quotes in which the instruction gives it.
    const Pattern mention("(?i)[\"“]" + literal + "[\"”]|(?<![A-Za-z0-9_])" + literal + "(?![A-Za-z0-9_])");
    const std::u32string text = unicode::decode(caption);
    if (isFoundIn(text, mention)) return unicode::encode(replaced(text, mention, word));
    return trigger + (holdsChinese(caption) ? "，" : ", ") + caption;
}

bool holdsChinese(const std::string& text) {
    static const Pattern kHan(R"re(\p{Han})re");
    return isFoundIn(unicode::decode(text), kHan);
}

}  // namespace danlu::drafting::captions
