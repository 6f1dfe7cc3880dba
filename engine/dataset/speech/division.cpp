#include "dataset/speech/division.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "dataset/speech/breaks.h"
#include "dataset/text.h"

// A search for the cheapest chain of (pause, break) pairs, as Gale and Church align the sentences of a translation.
// Costs are roughly negative log-likelihoods.

namespace danlu {
namespace {

constexpr int kSecond = Loudness::kStepsPerSecond;
constexpr int kLongestPart = 29 * kSecond;

struct CutPlace {
    int step = 0;
    double cost = 0;
    double spoken = 0;  ///< Seconds of voice before it.
};

/// The middle of each pause, both ends, and in a stretch without pauses the quietest moments.
std::vector<CutPlace> placesToCut(const Loudness& loudness) {
    constexpr int kShortestPause = 12;
    constexpr int kLongestGap = 8 * kSecond;
    constexpr double kCostWithoutPause = 12;
    const auto steps = static_cast<int>(loudness.levels.size());
    const std::vector<Stretch> pauses = loudness.pauses(kShortestPause);
    std::vector<CutPlace> places{{}};
    const auto add = [&](int step, double cost) {
        while (step - places.back().step > kLongestGap) {
            const auto last = loudness.levels.begin() + places.back().step;
            const auto quietest = std::min_element(last + kLongestGap / 4, last + kLongestGap * 3 / 4);
            places.push_back({static_cast<int>(quietest - loudness.levels.begin()), kCostWithoutPause});
        }
        places.push_back({step, cost});
    };
    std::vector<bool> isVoice(steps, true);
    for (const Stretch& pause : pauses) {
        std::fill_n(isVoice.begin() + pause.from, pause.length(), false);
        if (pause.from == 0 || pause.to == steps) continue;
        // Half a second is usual between sentences.
        add((pause.from + pause.to) / 2, 2.5 * std::log(0.45 * kSecond / std::min(pause.length(), kSecond)));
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

class Aligner {
public:
    Aligner(const Loudness& loudness, std::string_view transcript)
        : m_places(placesToCut(loudness)), m_breaks(breaksIn(transcript)), m_chains(m_places.size()) {
        const double syllables = m_breaks.back().syllables;
        m_pace = syllables > 0 ? m_places.back().spoken / syllables : 0;
        for (std::size_t index = 0; index < m_breaks.size(); ++index) {
            m_byKind.at(static_cast<std::size_t>(m_breaks[index].after)).push_back(index);
        }
    }

    /// From the start to the end: each cut's step and its offset in the text.
    std::vector<std::pair<int, std::size_t>> align() {
        m_chains.front().emplace_back();
        for (std::size_t to = 1; to < m_places.size(); ++to) {
            for (std::size_t from = to; from-- > 0 && m_places[to].step - m_places[from].step <= kLongestPart;) {
                for (std::size_t rank = 0; rank < m_chains[from].size(); ++rank) extend(from, rank, to);
            }
        }
        std::vector<std::pair<int, std::size_t>> cuts;
        for (std::size_t place = m_places.size() - 1, rank = 0; place > 0;) {
            const Chain& chain = m_chains[place].at(rank);
            cuts.emplace_back(m_places[place].step, m_breaks[chain.textBreak].offset);
            place = chain.previousPlace;
            rank = chain.previousRank;
        }
        cuts.emplace_back(0, 0);
        std::ranges::reverse(cuts);
        return cuts;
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
        constexpr std::array kCostOfBreak{0.0, 2.5, 7.0};
        constexpr double kShortSeconds = 4;
        constexpr std::size_t kChainsKept = 8;
        const Chain& before = m_chains[from][rank];
        const CutPlace& place = m_places[to];
        const double seconds = static_cast<double>(place.step - m_places[from].step) / kSecond;
        Chain chain{.textBreak = textBreak, .previousPlace = from, .previousRank = rank};
        chain.cost = before.cost + place.cost + kCostOfBreak.at(static_cast<std::size_t>(m_breaks[textBreak].after)) +
                     2 * std::max(0.0, kShortSeconds - seconds);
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
    /// For each place, the best first.
    std::vector<std::vector<Chain>> m_chains;
};

}  // namespace

std::vector<RecordingPart> divideAtPauses(const Loudness& loudness, std::string_view transcript) {
    const std::vector<std::pair<int, std::size_t>> cuts = Aligner(loudness, transcript).align();
    std::vector<RecordingPart> parts;
    for (std::size_t index = 1; index < cuts.size(); ++index) {
        const auto [fromStep, fromOffset] = cuts[index - 1];
        const auto [toStep, toOffset] = cuts[index];
        parts.push_back({static_cast<double>(fromStep) / kSecond, static_cast<double>(toStep) / kSecond,
                         std::string(trimmed(transcript.substr(fromOffset, toOffset - fromOffset)))});
    }
    parts.back().toSeconds = loudness.seconds;
    return parts;
}

}  // namespace danlu
