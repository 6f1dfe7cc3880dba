#include "dataset/speech/breaks.h"

#include <algorithm>
#include <bit>

#include "base/text_files.h"

namespace danlu {
namespace {

bool isOneOf(std::string_view character, std::string_view characters) {
    return characters.find(character) != std::string_view::npos;
}

double syllablesOf(std::string_view character) {
    if (isOneOf(character, "0123456789")) return 1;
    // Han, kana and Hangul; other letters come about three to a syllable.
    return character.size() > 2 && static_cast<unsigned char>(character.front()) >= 0xE3 ? 1 : 0.3;
}

}  // namespace

std::vector<TextBreak> breaksIn(std::string_view transcript) {
    using enum TextBreak::After;
    std::vector<TextBreak> breaks{{}};
    double syllables = 0;
    const auto addBreak = [&](std::size_t offset, TextBreak::After after) {
        if (after != Word && syllables > 0) ++syllables;
        breaks.push_back({offset, after, syllables});
    };
    TextBreak::After strongest = Word;
    // Latin punctuation divides only with a space or a Han character beside it, which keeps "3.14" and "don't" whole.
    bool mayBreak = false;
    bool hasOpened = false;
    for (std::size_t offset = 0; offset < transcript.size();) {
        const int length = std::max(1, std::countl_one(static_cast<unsigned char>(transcript[offset])));
        const std::string_view character = transcript.substr(offset, length);
        const bool opens =
            isOneOf(character, "“‘（「『《([") || (mayBreak && character == "\"" && transcript[offset - 1] == ' ');
        if (character == "\n" || isOneOf(character, ".!?。！？…")) {
            strongest = Sentence;
            mayBreak |= length > 1 || character == "\n";
        } else if (isOneOf(character, ",;:，；：、—")) {
            strongest = std::min(strongest, Clause);
            mayBreak |= length > 1;
        } else if (trimmed(character).empty()) {
            mayBreak = true;
        } else if (!opens && isOneOf(character, "\"'”’）」』》)]-")) {
            // It stays with what comes before.
        } else {
            const bool isSyllable = length > 2 && !opens && syllablesOf(character) == 1;
            if ((mayBreak || isSyllable) && !hasOpened && syllables > 0) addBreak(offset, strongest);
            if (!opens) syllables += syllablesOf(character);
            strongest = Word;
            mayBreak = isSyllable;
            hasOpened = opens;
        }
        offset += character.size();
    }
    addBreak(transcript.size(), Sentence);
    return breaks;
}

}  // namespace danlu
