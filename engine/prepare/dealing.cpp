#include "prepare/dealing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace danlu {

std::vector<int> Dealing::quotas(int samples) const {
    const Shares speeds = isEven() ? Shares(m_teams, 1) : m_speeds;
    std::vector<int> counts(m_teams);
    for (int sample = 0; sample < samples; ++sample) {
        int first = 0;
        for (int team = 1; team < m_teams; ++team) {
            if ((counts[team] + 1) * speeds[first] < (counts[first] + 1) * speeds[team]) first = team;
        }
        ++counts[first];
    }
    return counts;
}

int Dealing::microBatchOf(int team, int packing) const {
    if (isEven()) return m_microBatch * packing;
    const double pace = static_cast<double>(m_speeds[team]) / std::ranges::max(m_speeds);
    return std::max(1, static_cast<int>(std::lround(pace * m_microBatch))) * packing;
}

int Dealing::samplesToFill(int batch) const {
    const std::vector<int> most = quotas(batch);
    const auto fills = [&](const std::vector<int>& counts) {
        for (int team = 0; team < m_teams; ++team) {
            if (counts[team] < std::min(most[team], microBatchOf(team))) return false;
        }
        return true;
    };
    int samples = 1;
    while (!fills(quotas(samples))) ++samples;
    return samples;
}

std::vector<RoundAssignment> Dealing::rounds(std::span<const Bucket> buckets, std::span<const int> experts,
                                             std::span<const int> packing, std::span<const LossTerm> terms) const {
    if (isEven()) return dealRounds(buckets, experts, m_teams, m_microBatch, packing, terms);
    std::map<std::pair<int, LossTerm>, std::vector<int>> slotsByKind;
    for (int slot = 0; slot < std::ssize(buckets); ++slot)
        slotsByKind[{experts[slot], terms.empty() ? LossTerm::Teaching : terms[slot]}].push_back(slot);
    std::vector<RoundAssignment> all;
    for (const auto& [kind, slots] : slotsByKind)
        std::ranges::move(roundsBySpeed(kind.first, kind.second, slots, buckets, packing), std::back_inserter(all));
    return all;
}

std::vector<RoundAssignment> Dealing::roundsBySpeed(int expert, LossTerm term, std::vector<int> slots,
                                                    std::span<const Bucket> buckets,
                                                    std::span<const int> packing) const {
    // The fastest team takes the largest samples.
    std::ranges::sort(slots, {}, [&](int slot) { return std::tuple(-buckets[slot].cost(), buckets[slot], slot); });
    std::vector<int> teams(m_teams);
    std::iota(teams.begin(), teams.end(), 0);
    std::ranges::sort(teams, {}, [&](int team) { return std::pair(-m_speeds[team], team); });

    const std::vector<int> counts = quotas(static_cast<int>(slots.size()));
    std::vector<RoundAssignment> dealt;
    auto next = slots.begin();
    for (const int team : teams) {
        const auto last = next + counts[team];
        for (std::size_t round = 0; next != last; ++round) {
            if (round == dealt.size()) dealt.push_back({expert, std::vector<std::vector<int>>(m_teams), term});
            const int head = *next;
            const int most = microBatchOf(team, packing.empty() ? 1 : packing[head]);
            std::vector<int>& own = dealt[round].slotsByTeam[team];
            while (next != last && std::ssize(own) < most && buckets[*next] == buckets[head]) own.push_back(*next++);
        }
    }
    return dealt;
}

}  // namespace danlu
