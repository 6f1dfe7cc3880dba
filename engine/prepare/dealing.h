#pragma once

#include "parallel/strategy.h"
#include "prepare/schedule.h"

namespace danlu {

/// How a strategy shares batches out among its teams. The trainer deals by it, and the planner predicts by it.
class Dealing {
public:
    Dealing(const Strategy& strategy, int teams)
        : m_speeds(strategy.samples), m_teams(teams), m_microBatch(strategy.microBatch) {}

    [[nodiscard]] bool isEven() const { return m_speeds.empty(); }
    [[nodiscard]] int teams() const { return m_teams; }
    /// By team, its part of so many samples. Each goes to the team that would be done with it first, so no team's
    /// part shrinks when the batch grows.
    [[nodiscard]] std::vector<int> quotas(int samples) const;
    /// The most samples that a team takes at once. A slower team takes fewer, so that a round is as long for all.
    [[nodiscard]] int microBatchOf(int team, int packing = 1) const;
    /// The fewest samples of a batch with which every team meets its largest micro-batch.
    [[nodiscard]] int samplesToFill(int batch) const;

    /// As dealRounds, which it is for equal teams.
    [[nodiscard]] std::vector<RoundAssignment> rounds(std::span<const Bucket> buckets, std::span<const int> experts,
                                                      std::span<const int> packing = {},
                                                      std::span<const LossTerm> terms = {}) const;

private:
    /// The slots are those of one expert and one term.
    [[nodiscard]] std::vector<RoundAssignment> roundsBySpeed(int expert, LossTerm term, std::vector<int> slots,
                                                             std::span<const Bucket> buckets,
                                                             std::span<const int> packing) const;

    Shares m_speeds;
    int m_teams;
    int m_microBatch;
};

}  // namespace danlu
