#pragma once

#include "plan/plan.h"
#include "plan/step_time.h"

namespace danlu {

/// Looks for a strategy for one job in one precision. It remembers every dry run, so that asking again is cheap.
class Search {
public:
    struct Terms {
        const Model* model = nullptr;
        ParallelSettings settings;
        Budget budget;
        /// Only candidates whose Budget::scaledStepPeak stays below this fit.
        std::int64_t stepPeakLimit = MemoryAccount::kUnlimited;
    };

    Search(Terms terms, DryRun dryRun);

    [[nodiscard]] const DryRun& dryRun() const { return m_dryRun; }
    [[nodiscard]] StepTime timeOf(const Demand& demand) const;

    /// Of those that fit. Memory that is left over goes to blocks that then recompute less.
    std::optional<Candidate> fastest(const Demand& demand);
    /// The one that comes nearest to fitting the devices; of several that do, the one that takes the least RAM.
    Candidate leanest(const Demand& demand);
    /// Whether one fits that saves activations as `lean` does. Quicker than `fastest`.
    bool fitsLike(const Strategy& lean, const Demand& demand);
    /// Those that differ from it in the stage or in checkpointing, but not in both.
    std::vector<Candidate> neighboursOf(const Strategy& chosen, const Demand& demand);

private:
    enum class Effort : std::uint8_t {
        /// Stops as soon as it is clear that the candidate does not fit, and leaves its figures incomplete.
        Verdict,
        /// What a step adds hardly depends on the stage, so it is taken from any run with the same activations.
        Estimate,
        Exact,
    };
    enum class Work : std::uint8_t { Step, Validation, Sampling };
    using Key = std::tuple<Work, Strategy, Portion>;

    /// The fastest first.
    [[nodiscard]] std::vector<Candidate> candidates(const Demand& demand) const;
    /// Fills in the footprints and the verdict. If the candidate's shards are unequal, it also settles them.
    bool judge(Candidate& candidate, const Demand& demand, Effort effort);
    /// Gives the candidate the shards that suit the work in its footprints, and estimates what then stays on each rank.
    void levelShards(Candidate& candidate);
    /// Replaces those estimates, and the steps', with dry runs of each rank.
    void measureRanks(Candidate& candidate, const Demand& demand);
    const Residence& residenceOf(const Strategy& strategy, int rank = 0);
    [[nodiscard]] bool isWithinBudget(const Candidate& candidate) const;
    Memory stepOf(const Strategy& strategy, const Portion& portion, Effort effort);
    Memory inferenceOf(Work work, const Strategy& strategy, const Portion& portion, const Demand& demand);
    /// Moves as many blocks as fit to the next mode that recomputes less.
    Candidate withSpareMemorySpent(Candidate uniform, const Demand& demand, Effort effort);

    Terms m_terms;
    DryRun m_dryRun;
    int m_blocks;
    std::int64_t m_largestRoom = 0;
    std::map<std::pair<Strategy, int>, Residence> m_residences;
    /// Empty for a step that was given up because it fits no device.
    std::map<Key, std::optional<Memory>> m_estimates;
    std::map<Key, Memory> m_exactSteps;
};

}  // namespace danlu
