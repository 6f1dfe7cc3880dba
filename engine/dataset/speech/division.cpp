#include "dataset/speech/division.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text_files.h"
#include "dataset/speech/breaks.h"

// First pauses are paired with breaks of the text, phrase by phrase, as Gale and Church align a translation. Then the
// best of those pairs become the cuts. Costs are roughly negative log-likelihoods.

namespace danlu {
namespace {

constexpr int kSecond = Loudness::kStepsPerSecond;
constexpr int kLongestPart = 29 * kSecond;

struct CutPlace {
    int step = 0;
    double pause = 0;   ///< In seconds.
    double spoken = 0;  ///< Seconds of voice before it.
};

struct Anchor {
    CutPlace place;
    TextBreak textBreak;
};

/// The middle of each pause, both ends, and in a stretch without pauses the quietest moments.
std::vector<CutPlace> placesToCut(const Loudness& loudness) {
    constexpr int kShortestPause = 12;
    constexpr int kLongestGap = 8 * kSecond;
    const auto steps = static_cast<int>(loudness.levels.size());
    const std::vector<Stretch> pauses = loudness.pauses(kShortestPause);
    std::vector<CutPlace> places{{}};
    const auto add = [&](int step, double pause) {
        while (step - places.back().step > kLongestGap) {
            const auto last = loudness.levels.begin() + places.back().step;
            const auto quietest = std::min_element(last + kLongestGap / 4, last + kLongestGap * 3 / 4);
            places.push_back({static_cast<int>(quietest - loudness.levels.begin())});
        }
        places.push_back({step, pause});
    };
    std::vector<bool> isVoice(steps, true);
    for (const Stretch& pause : pauses) {
        std::fill_n(isVoice.begin() + pause.from, pause.length(), false);
        if (pause.from == 0 || pause.to == steps) continue;
        add((pause.from + pause.to) / 2, static_cast<double>(pause.length()) / kSecond);
    }
    add(steps, 0);
    for (std::size_t index = 1; index < places.size(); ++index) {
        const CutPlace& before = places[index - 1];
        const auto voiced = std::count(isVoice.begin() + before.step, isVoice.begin() + places[index].step, true);
        places[index].spoken = before.spoken + static_cast<double>(voiced) / kSecond;
    }
    return places;
}

/// A speaker's pace wanders, so the error of a stretch grows with the root of its length.
double costOfMismatch(double heardSeconds, double readSeconds) {
    const double variance = 0.02 + 0.025 * (heardSeconds + readSeconds);
    return std::pow(heardSeconds - readSeconds, 2) / (2 * variance);
}

/// Of a pause within a phrase.
double costOfStrayPause(const CutPlace& place) {
    return std::clamp(10 * (place.pause - 0.1), 0.0, 6.0);
}

/// Of punctuation that is read without a pause.
double costOfUnheardBreak(const TextBreak& textBreak) {
    return std::array{4.0, 1.2, 0.0}.at(static_cast<std::size_t>(textBreak.after));
}

double costOfPair(const CutPlace& place, const TextBreak& textBreak) {
    if (place.pause == 0) return 12;
    if (textBreak.after == TextBreak::After::Word) return 3 + costOfStrayPause(place) / 2;
    return textBreak.after == TextBreak::After::Sentence ? std::max(0.0, 10 * (0.35 - place.pause)) : 0.5;
}

class Aligner {
public:
    Aligner(const Loudness& loudness, std::string_view transcript)
        : m_places(placesToCut(loudness)), m_breaks(breaksIn(transcript)), m_chains(m_places.size()) {
        const double syllables = m_breaks.back().syllables;
        m_pace = syllables > 0 ? m_places.back().spoken / syllables : 0;
        for (std::size_t index = 0; index < m_breaks.size(); ++index) {
            m_byKind.at(static_cast<std::size_t>(m_breaks[index].after)).push_back(index);
            m_unheard.push_back(m_unheard.back() + costOfUnheardBreak(m_breaks[index]));
        }
        for (const CutPlace& place : m_places) m_stray.push_back(m_stray.back() + costOfStrayPause(place));
    }

    /// From the start to the end, none further from the next than a part may last.
    std::vector<Anchor> align() {
        m_chains.front().emplace_back();
        for (std::size_t to = 1; to < m_places.size(); ++to) {
            for (std::size_t from = to; from-- > 0;) {
                if (m_places[to].step - m_places[from].step > kLongestPart) break;
                for (std::size_t rank = 0; rank < m_chains[from].size(); ++rank) extend(from, rank, to);
            }
        }
        std::vector<Anchor> anchors;
        for (std::size_t place = m_places.size() - 1, rank = 0; place > 0;) {
            const Chain& chain = m_chains[place].at(rank);
            anchors.push_back({m_places[place], m_breaks[chain.textBreak]});
            place = chain.previousPlace;
            rank = chain.previousRank;
        }
        anchors.emplace_back();
        std::ranges::reverse(anchors);
        return anchors;
    }

private:
    /// The cheapest way found to reach one place with the text read up to one break.
    struct Chain {
        std::size_t textBreak = 0;
        double cost = 0;
        double outlook = 0;  ///< With the mismatch of what is left.
        std::size_t previousPlace = 0;
        std::size_t previousRank = 0;
    };

    [[nodiscard]] double readingTime(std::size_t textBreak) const { return m_breaks[textBreak].syllables * m_pace; }

    void extend(std::size_t from, std::size_t rank, std::size_t to) {
        if (to + 1 == m_places.size()) return offer(from, rank, to, m_breaks.size() - 1);
        const std::size_t start = m_chains[from][rank].textBreak;
        offer(from, rank, to, start);
        const double expected = readingTime(start) + m_places[to].spoken - m_places[from].spoken;
        for (const std::vector<std::size_t>& kind : m_byKind) {
            const auto next =
                std::ranges::lower_bound(kind, expected, {}, [&](auto each) { return readingTime(each); });
            if (next != kind.end() && *next > start) offer(from, rank, to, *next);
            if (next != kind.begin() && *(next - 1) > start) offer(from, rank, to, *(next - 1));
        }
    }

    void offer(std::size_t from, std::size_t rank, std::size_t to, std::size_t textBreak) {
        constexpr std::size_t kChainsKept = 12;
        const Chain& before = m_chains[from][rank];
        const CutPlace& place = m_places[to];
        Chain chain{.textBreak = textBreak, .cost = before.cost, .previousPlace = from, .previousRank = rank};
        chain.cost += m_stray[to] - m_stray[from + 1];
        chain.cost += std::max(0.0, m_unheard[textBreak] - m_unheard[before.textBreak + 1]);
        chain.cost += costOfPair(place, m_breaks[textBreak]);
        chain.outlook = chain.cost;
        if (m_pace > 0) {
            chain.cost += costOfMismatch(place.spoken - m_places[from].spoken,
                                         readingTime(textBreak) - readingTime(before.textBreak));
            const double all = m_places.back().spoken;
            chain.outlook = chain.cost + costOfMismatch(all - place.spoken, all - readingTime(textBreak));
        }
        std::vector<Chain>& chains = m_chains[to];
        if (const auto rival = std::ranges::find(chains, textBreak, &Chain::textBreak); rival != chains.end()) {
            if (rival->outlook <= chain.outlook) return;
            chains.erase(rival);
        }
        chains.insert(std::ranges::upper_bound(chains, chain.outlook, {}, &Chain::outlook), chain);
        if (chains.size() > kChainsKept) chains.pop_back();
    }

    std::vector<CutPlace> m_places;
    std::vector<TextBreak> m_breaks;
    std::array<std::vector<std::size_t>, 3> m_byKind;
    double m_pace = 0;  ///< Seconds a syllable; 0 without a transcript.
    /// The costs of passing over all places and breaks before each.
    std::vector<double> m_stray{0};
    std::vector<double> m_unheard{0};
    /// For each place, the best first.
    std::vector<std::vector<Chain>> m_chains;
};

/// Long pauses at the ends of sentences are best, and parts of 4 to 15 seconds.
std::vector<Anchor> chooseCuts(const std::vector<Anchor>& anchors) {
    std::vector<std::pair<double, std::size_t>> best(anchors.size(), {HUGE_VAL, 0});
    best.front().first = 0;
    for (std::size_t to = 1; to < anchors.size(); ++to) {
        const auto& [place, textBreak] = anchors[to];
        const double costOfCut = 2 * std::log(1 / std::clamp(place.pause, 0.01, 1.0)) +
                                 std::array{0.0, 3.0, 8.0}.at(static_cast<std::size_t>(textBreak.after));
        for (std::size_t from = to; from-- > 0;) {
            if (place.step - anchors[from].place.step > kLongestPart) break;
            const double seconds = static_cast<double>(place.step - anchors[from].place.step) / kSecond;
            const double costOfLength = std::max({0.0, 2 * (4 - seconds), (seconds - 15) / 2});
            best[to] = std::min(best[to], {best[from].first + costOfCut + costOfLength, from});
        }
    }
    std::vector<Anchor> cuts{anchors.back()};
    for (std::size_t index = anchors.size() - 1; index > 0;) cuts.push_back(anchors[index = best[index].second]);
    std::ranges::reverse(cuts);
    return cuts;
}

}  // namespace

std::vector<FilePart> divideAtPauses(const Loudness& loudness, std::string_view transcript) {
    const std::vector<Anchor> cuts = chooseCuts(Aligner(loudness, transcript).align());
    std::vector<FilePart> parts;
    for (std::size_t index = 1; index < cuts.size(); ++index) {
        const auto& [from, start] = cuts[index - 1];
        const auto& [to, end] = cuts[index];
        parts.push_back({static_cast<double>(from.step) / kSecond, static_cast<double>(to.step) / kSecond,
                         std::string(trimmed(transcript.substr(start.offset, end.offset - start.offset)))});
    }
    parts.back().toSeconds = loudness.seconds;
    return parts;
}

}  // namespace danlu
