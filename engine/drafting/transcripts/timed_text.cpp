#include "drafting/transcripts/timed_text.h"

#include <algorithm>

#include "base/scripts.h"
#include "drafting/transcripts/edit_alignment.h"
#include "tokenizers/unicode.h"

namespace danlu::drafting {
namespace {

std::u32string comparableLetters(const TimedText& text) {
    std::u32string letters;
    for (const TimedLetter& letter : text.letters) letters += letter.folded;
    if (std::ranges::none_of(letters, isSyllabic)) return letters;
    const std::u32string simplified = unicode::decode(inSimplified(unicode::encode(letters)));
    return simplified.size() == letters.size() ? simplified : letters;
}

}  // namespace

TimedText TimedText::of(std::span<const Span> tokens) {
    constexpr double kLongestTokenSeconds = 3;
    constexpr double kUsualTokenSeconds = 0.4;
    TimedText timed;
    bool opens = true;
    for (const Span& token : tokens) {
        const std::size_t first = timed.letters.size();
        for (const char32_t character : unicode::decode(token.text)) {
            if (const auto folded = foldedLetter(character)) timed.letters.push_back({timed.text.size(), *folded});
            timed.text += unicode::encode({&character, 1});
        }
        const auto added = std::span(timed.letters).subspan(first);
        // A token takes in any music beside it. It is spoken last if it opens a sentence, and else first.
        const double lasts = token.toSeconds - token.fromSeconds;
        const double seconds = lasts > kLongestTokenSeconds ? kUsualTokenSeconds : lasts;
        double time = opens ? token.toSeconds - seconds : token.fromSeconds;
        opens = added.empty() || token.text.ends_with('.');
        for (TimedLetter& letter : added) {
            letter.fromSeconds = time;
            letter.toSeconds = time += seconds / static_cast<double>(added.size());
            letter.confidence = token.confidence.value_or(0);
        }
    }
    return timed;
}

std::span<const TimedLetter> TimedText::lettersIn(std::size_t from, std::size_t to) const {
    return {std::ranges::lower_bound(letters, from, {}, &TimedLetter::offset),
            std::ranges::lower_bound(letters, to, {}, &TimedLetter::offset)};
}

TimedText TimedText::slice(std::size_t from, std::size_t to) const {
    TimedText part{text.substr(from, to - from)};
    for (const TimedLetter& letter : lettersIn(from, to)) part.letters.emplace_back(letter).offset -= from;
    return part;
}

TimedText alignTranscript(const std::string& transcript, const TimedText& heard) {
    TimedText timed = TimedText::of(std::vector<Span>{{transcript}});
    const std::u32string written = comparableLetters(timed);
    const std::u32string spoken = comparableLetters(heard);
    const std::vector<std::ptrdiff_t> partners = alignLetters(written, spoken);

    // Letters of an alphabet agree by chance, so they count only in a row.
    constexpr std::size_t kLeastRow = 3;
    std::size_t row = 0;
    double time = heard.letters.front().fromSeconds;
    for (std::size_t index = 0; index < written.size(); ++index) {
        TimedLetter& letter = timed.letters[index];
        const std::ptrdiff_t partner = partners[index];
        letter.fromSeconds = partner < 0 ? time : heard.letters[partner].fromSeconds;
        letter.toSeconds = time = partner < 0 ? time : heard.letters[partner].toSeconds;
        if (row > 0 && partner != partners[index - 1] + 1) row = 0;
        row = partner >= 0 && spoken[partner] == written[index] ? row + 1 : 0;
        if (row > 0 && isSyllabic(written[index])) letter.confidence = 1;
        for (std::size_t back = 0; row >= kLeastRow && back < kLeastRow; ++back)
            timed.letters[index - back].confidence = 1;
    }
    return timed;
}

}  // namespace danlu::drafting
