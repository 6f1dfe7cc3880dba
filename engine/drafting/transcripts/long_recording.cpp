#include "drafting/transcripts/long_recording.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text_files.h"
#include "dataset/speech/breaks.h"

namespace danlu::drafting {
namespace {

// These are steps of the loudness.
constexpr int kOneSecond = Loudness::kStepsPerSecond;
constexpr int kShortestPause = 8;
/// The silence that a part keeps at either end.
constexpr int kMargin = 30;
constexpr int kLongestWindow = 28 * kOneSecond;
constexpr int kLongestPart = 29 * kOneSecond;
/// The scan flags a recording with a pause of more than 2 seconds.
constexpr int kLongestInnerPause = 19 * kOneSecond / 10;

/// Sound that lasts so long between two words is no speech.
constexpr int kWordless = 5 * kOneSecond / 2;
/// The timestamps are good to some tenths of a second, so a cut moves into a pause that is as near.
constexpr int kTimestampError = 35;

double inSeconds(int steps) {
    return static_cast<double>(steps) / kOneSecond;
}

/// What lies between the margins of two neighbours, which is nothing in a short pause.
Stretch leftOutOf(const Stretch& pause) {
    const int middle = (pause.from + pause.to) / 2;
    return {std::min(pause.from + kMargin, middle), std::max(pause.to - kMargin, middle)};
}

}  // namespace

/// One part ends where `gap` begins, and the next begins where it ends.
struct LongRecording::Cut {
    Stretch gap;
    double cost = 0;
    std::size_t offset = 0;
};

LongRecording::LongRecording(Loudness loudness, double startSeconds)
    : m_loudness(std::move(loudness)), m_startSeconds(startSeconds), m_pauses(m_loudness.pauses(kShortestPause)) {}

int LongRecording::stepAt(double seconds) const {
    const auto step = static_cast<int>(std::lround((seconds - m_startSeconds) * kOneSecond));
    return std::clamp(step, 0, static_cast<int>(m_loudness.levels.size()));
}

double LongRecording::secondsAt(int step) const {
    return m_startSeconds + inSeconds(step);
}

/// The middle of the quietest tenth of a second, for speech over music, which has no pauses.
int LongRecording::quietestStep(int from, int to) const {
    constexpr int kReach = 5;
    const std::vector<float>& levels = m_loudness.levels;
    std::pair best{HUGE_VAL, from};
    for (int step = std::max(from, kReach); step <= to && step + kReach <= std::ssize(levels); ++step) {
        const auto middle = levels.begin() + step;
        best = std::min(best, {std::accumulate(middle - kReach, middle + kReach, 0.0), step});
    }
    return best.second;
}

std::span<const Stretch> LongRecording::pausesTouching(int from, int to) const {
    const auto first = std::ranges::lower_bound(m_pauses, from, {}, &Stretch::to);
    return {first, std::ranges::upper_bound(first, m_pauses.end(), to, {}, &Stretch::from)};
}

int LongRecording::voicedSteps(int from, int to) const {
    int voiced = to - from;
    for (const Stretch& pause : pausesTouching(from, to)) voiced -= std::min(pause.to, to) - std::max(pause.from, from);
    return voiced;
}

int LongRecording::windowEnd(int from, int to) const {
    constexpr int kShortestWindow = 12 * kOneSecond;
    // The model would make little of a last word on its own.
    constexpr int kShortestRest = 3 * kOneSecond;
    if (to - from <= kLongestWindow) return to;
    const int latest = std::min(from + kLongestWindow, to - kShortestRest);
    std::pair best{0.0, 0};
    for (const Stretch& pause : pausesTouching(from + kShortestWindow, latest)) {
        const int middle = (pause.from + pause.to) / 2;
        // A window costs the same however full it is, so a later pause may be a little shorter.
        if (middle <= latest) best = std::max(best, {pause.length() * std::sqrt(middle - from), middle});
    }
    return best.first > 0 ? best.second : quietestStep(from + kShortestWindow, latest);
}

std::vector<TimeRange> LongRecording::windows() const {
    constexpr int kLongSilence = 3 * kOneSecond;
    const auto steps = static_cast<int>(m_loudness.levels.size());
    std::vector<TimeRange> found;
    int from = 0;
    const auto coverUpTo = [&](int to) {
        while (from < to) {
            const int end = windowEnd(from, to);
            found.push_back({secondsAt(from), inSeconds(end - from)});
            from = end;
        }
    };
    for (const Stretch& pause : m_pauses) {
        const bool isAtEnd = pause.from == 0 || pause.to == steps;
        if (pause.length() < (isAtEnd ? 2 * kMargin : kLongSilence)) continue;
        if (pause.from > 0) coverUpTo(pause.from + kMargin);
        from = pause.to == steps ? steps : pause.to - kMargin;
    }
    coverUpTo(steps);
    return found;
}

/// Where words give way to another sound, which lies after them if `side` is 1, and before them if it is -1.
Stretch LongRecording::gapNear(int step, int side) const {
    const int outside = step + side * kMargin;
    const std::span<const Stretch> near = pausesTouching(outside - 2 * kMargin, outside + 2 * kMargin);
    return near.empty() ? Stretch{outside, outside} : leftOutOf(std::ranges::max(near, {}, &Stretch::length));
}

/// A stretch may begin or end in the middle of a long pause, or in music.
Stretch LongRecording::spokenWithin(const TimedText& text, const Stretch& stretch) const {
    Stretch spoken = stretch;
    for (const Stretch& pause : pausesTouching(stretch.from, stretch.to)) {
        if (pause.from <= stretch.from && pause.to < stretch.to)
            spoken.from = std::max(stretch.from, pause.to - kMargin);
        if (pause.from > stretch.from && pause.to >= stretch.to) spoken.to = std::min(stretch.to, pause.from + kMargin);
    }
    if (text.letters.empty()) return spoken;
    const int first = stepAt(text.letters.front().fromSeconds);
    const int last = stepAt(text.letters.back().toSeconds);
    Stretch words = spoken;
    if (text.letters.front().confidence > 0 && first - spoken.from > kWordless) words.from = gapNear(first, -1).to;
    if (text.letters.back().confidence > 0 && spoken.to - last > kWordless) words.to = gapNear(last, 1).from;
    return words.length() > 0 ? words : spoken;
}

LongRecording::Cut LongRecording::cutBetween(const TimedLetter& before, const TimedLetter& after) const {
    constexpr double kCostWithoutPause = 14;
    const int from = stepAt(before.toSeconds);
    const int to = std::max(from, stepAt(after.fromSeconds));
    if (to - from > kWordless && before.confidence > 0 && after.confidence > 0)
        return {{gapNear(from, 1).from, gapNear(to, -1).to}, -kCostWithoutPause};
    const int quietest = quietestStep(from - kShortestPause, to + kShortestPause);
    Cut best{{quietest, quietest}, kCostWithoutPause};
    for (const Stretch& pause : pausesTouching(from - kTimestampError, to + kTimestampError)) {
        const double distance = inSeconds(std::max({0, pause.from - to, from - pause.to}));
        const double cost = 2 * std::log(1 / std::min(inSeconds(pause.length()), 2.0)) + 10 * distance + 1.5;
        if (cost < best.cost) best = {leftOutOf(pause), cost};
    }
    return best;
}

std::vector<LongRecording::Cut> LongRecording::possibleCuts(const TimedText& text, const Stretch& stretch) const {
    std::vector<Cut> cuts{{{stretch.from, stretch.from}}};
    for (const TextBreak& textBreak : breaksIn(text.text)) {
        const auto after = std::ranges::lower_bound(text.letters, textBreak.offset, {}, &TimedLetter::offset);
        if (after == text.letters.begin() || after == text.letters.end()) continue;
        Cut cut = cutBetween(*(after - 1), *after);
        cut.offset = textBreak.offset;
        cut.cost += std::array{-4.0, 1.5, 7.0}.at(static_cast<std::size_t>(textBreak.after));
        // Beside a word that the model did not hear, the time is a guess.
        if (after->confidence == 0 && (after - 1)->confidence == 0) cut.cost += 4;
        if (cut.gap.from > stretch.from && cut.gap.to < stretch.to) cuts.push_back(cut);
    }
    cuts.push_back({{stretch.to, stretch.to}, 0, text.text.size()});
    return cuts;
}

/// Parts of 4 to 15 seconds are best.
double LongRecording::costOfPart(int from, int to) const {
    if (to <= from) return HUGE_VAL;
    const double seconds = inSeconds(to - from);
    double cost = std::max({0.0, 3 * (4 - seconds), 40 * (1.5 - seconds), (seconds - 15) / 2});
    if (to - from > kLongestPart) cost += 1000;
    for (const Stretch& pause : pausesTouching(from, to)) {
        if (std::min(pause.to, to) - std::max(pause.from, from) > kLongestInnerPause) cost += 25;
    }
    return cost;
}

Span LongRecording::partBetween(const TimedText& text, const Cut& first, const Cut& last) const {
    const int from = first.gap.to;
    const int to = last.gap.from;
    const std::string words(trimmed(std::string_view(text.text).substr(first.offset, last.offset - first.offset)));
    const double completeness = completenessOf(words, inSeconds(voicedSteps(from, to)));
    return {words, secondsAt(from), secondsAt(to),
            confidenceOf(text.lettersIn(first.offset, last.offset)) * completeness};
}

std::vector<Span> LongRecording::cut(const TimedText& text, const TimeRange& stretch) const {
    const Stretch whole{stepAt(stretch.startSeconds), stepAt(stretch.startSeconds + stretch.seconds)};
    const std::vector<Cut> cuts = possibleCuts(text, spokenWithin(text, whole));
    // For each cut, the least cost of the parts before it, and the cut at which the last of them begins.
    std::vector<std::pair<double, std::size_t>> best(cuts.size(), {HUGE_VAL, 0});
    best.front().first = 0;
    for (std::size_t last = 1; last < cuts.size(); ++last) {
        for (std::size_t first = last; first-- > 0;) {
            const double cost = best[first].first + costOfPart(cuts[first].gap.to, cuts[last].gap.from);
            best[last] = std::min(best[last], {cost + cuts[last].cost, first});
            if (cuts[last].gap.from - cuts[first].gap.to > kLongestPart && best[last].first < HUGE_VAL) break;
        }
    }
    std::vector<Span> parts;
    const auto addWordless = [&](int from, int to) {
        if (voicedSteps(from, to) > kOneSecond) parts.push_back({"", secondsAt(from), secondsAt(to)});
    };
    addWordless(cuts.back().gap.to, whole.to);
    for (std::size_t last = cuts.size() - 1; last > 0; last = best[last].second) {
        const Cut& first = cuts[best[last].second];
        parts.push_back(partBetween(text, first, cuts[last]));
        addWordless(first.gap.from, first.gap.to);
    }
    addWordless(whole.from, cuts.front().gap.from);
    std::ranges::reverse(parts);
    return parts;
}

double completenessOf(std::string_view text, double voicedSeconds) {
    // Slow speech has about 3.
    constexpr double kLeastSyllablesPerSecond = 2.5;
    const double expected = kLeastSyllablesPerSecond * voicedSeconds;
    const double syllables = breaksIn(text).back().syllables;
    return syllables < expected ? syllables / expected : 1;
}

double confidenceOf(std::span<const TimedLetter> letters) {
    constexpr double kLeast = 0.05;
    if (letters.empty()) return 0;
    double sum = 0;
    for (const TimedLetter& letter : letters) sum += std::log(std::max(letter.confidence, kLeast));
    return std::exp(sum / static_cast<double>(letters.size()));
}

}  // namespace danlu::drafting
