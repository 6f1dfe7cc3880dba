#pragma once

#include "drafting/method.h"

namespace danlu::drafting {

/// A letter or digit of a text, and when it is spoken.
struct TimedLetter {
    /// In bytes.
    std::size_t offset = 0;
    /// In lower case, so that two texts can be compared.
    char32_t folded = 0;
    double fromSeconds = 0;
    double toSeconds = 0;
    double confidence = 0;
};

struct TimedText {
    std::string text;
    /// In the order of both their offsets and their times.
    std::vector<TimedLetter> letters;

    /// The letters of a token share its time evenly.
    static TimedText of(std::span<const Span> tokens);

    /// The letters between two offsets.
    [[nodiscard]] std::span<const TimedLetter> lettersIn(std::size_t from, std::size_t to) const;
    [[nodiscard]] TimedText slice(std::size_t from, std::size_t to) const;
};

/// Gives a person's transcript the times of the letters that a model heard, of which there must be some. A letter's
/// confidence is 1 where the two agree, and 0 elsewhere.
TimedText alignTranscript(const std::string& transcript, const TimedText& heard);

}  // namespace danlu::drafting
