#pragma once

#include "dataset/speech/loudness.h"
#include "drafting/transcripts/timed_text.h"

namespace danlu::drafting {

/// A recording that is too long to train, with its pauses. All times are seconds within its file.
class LongRecording {
public:
    /// The loudness is that of the sound from `startSeconds` on.
    LongRecording(Loudness loudness, double startSeconds);

    /// What Whisper hears at once: stretches that end in the longest pauses, with long silences left out.
    [[nodiscard]] std::vector<TimeRange> windows() const;

    /// Cuts a stretch with its text into parts that train, at sentence ends where it can, and within pauses.
    /// A part's confidence is that of its letters, and less if they are too few for its sound. Seconds of sound without
    /// words, such as music between sentences, become parts without a text or a confidence.
    [[nodiscard]] std::vector<Span> cut(const TimedText& text, const TimeRange& stretch) const;

private:
    struct Cut;

    [[nodiscard]] int stepAt(double seconds) const;
    [[nodiscard]] double secondsAt(int step) const;
    [[nodiscard]] int quietestStep(int from, int to) const;
    [[nodiscard]] std::span<const Stretch> pausesTouching(int from, int to) const;
    [[nodiscard]] int voicedSteps(int from, int to) const;
    [[nodiscard]] int windowEnd(int from, int to) const;
    [[nodiscard]] Stretch gapNear(int step, int side) const;
    [[nodiscard]] Stretch spokenWithin(const TimedText& text, const Stretch& stretch) const;
    [[nodiscard]] Cut cutBetween(const TimedLetter& before, const TimedLetter& after) const;
    [[nodiscard]] std::vector<Cut> possibleCuts(const TimedText& text, const Stretch& stretch) const;
    [[nodiscard]] double costOfPart(int from, int to) const;
    [[nodiscard]] Span partBetween(const TimedText& text, const Cut& first, const Cut& last) const;

    Loudness m_loudness;
    double m_startSeconds;
    std::vector<Stretch> m_pauses;
};

/// 1 if the text has enough syllables for so many seconds of voice, and less if words seem to be missing.
double completenessOf(std::string_view text, double voicedSeconds);

/// The geometric mean, in which one unlikely word weighs much.
double confidenceOf(std::span<const TimedLetter> letters);

}  // namespace danlu::drafting
