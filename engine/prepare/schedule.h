#pragma once

#include <span>

#include "job/job.h"
#include "nn/random.h"
#include "prepare/samples.h"

namespace danlu {

/// The part of a step's loss that a slot belongs to. The loss is the sum of each term's mean.
enum class LossTerm : std::uint8_t {
    Teaching,
    /// The same, while what masks leave out matches the base model's prediction.
    TeachingWithinMasks,
    Regularising,
    /// These two match that prediction alone: for the samples of a preserving source, and for those that are
    /// taught, without their trigger word.
    PreservingSources,
    PreservingCaptions,
};

constexpr bool matchesBase(LossTerm term) {
    return term != LossTerm::Teaching && term != LossTerm::Regularising;
}

constexpr bool teaches(LossTerm term) {
    return term == LossTerm::Teaching || term == LossTerm::TeachingWithinMasks;
}

/// Whether it has a target of its own. Only such a term takes the guidance loss's pass without a caption.
constexpr bool hasTarget(LossTerm term) {
    return teaches(term) || term == LossTerm::Regularising;
}

/// The kind of round that takes a job the most memory. Planning and the rehearsal run one like it.
struct HeaviestRound {
    LossTerm term = LossTerm::Teaching;
    /// Any weight but 1 takes as much as a mask.
    double weight = 1;
    double maskPreservation = 0;
    double guidance = 1;
    /// The share of the clips that are given their first frame.
    double startedShare = 0;

    /// As in Draw. Clips with and without a keyframe take the most memory side by side, since attention then has a call
    /// for each.
    [[nodiscard]] std::vector<int> heldFrames(const Bucket& bucket, bool isLastOfSeveral = false) const {
        const bool holds = bucket.frames > 1 && (isLastOfSeveral ? startedShare >= 1 : startedShare > 0);
        return holds ? std::vector{0} : std::vector<int>();
    }
};

/// All that is decided for one slot of a batch.
struct Draw {
    const Sample* sample = nullptr;
    double sigma = 0;
    bool dropsCaption = false;
    /// For the noise.
    Random random{0};
    /// The frames that are given rather than generated, in order.
    std::vector<int> heldFrames;
    /// How many samples of this size need no more memory than one of the largest.
    int packing = 1;
    /// As in Example.
    bool training = true;
    /// One of the sample's variants; null for its own caption.
    const std::string* caption = nullptr;
    bool isMirrored = false;
    LossTerm term = LossTerm::Teaching;
    /// These four are as in Example.
    double weight = 1;
    double maskPreservation = 0;
    double guidance = 1;
    double soundWeight = 1;
    /// Only its size counts, so `caption` may be another sample's.
    bool isRehearsed = false;
};

/// Which samples train when, and at which noise level. It depends on the seed, the step and the slot alone, so every
/// rank, under every plan and after any resume, sees the same.
class SampleSchedule {
public:
    SampleSchedule(const SampleSet& samples, DrawSettings settings, std::uint64_t seed);

    /// The batch of a step, counted from 1. Each epoch has every sample as often as its repeats say. Under a
    /// bucket table, an item draws one of its buckets or none each time, and a batch is of one entry of the table.
    /// The slots of regularisation and preservation follow those that teach, so they change no epoch's length.
    [[nodiscard]] std::vector<Draw> batch(std::int64_t step);
    [[nodiscard]] std::int64_t stepsIn(int epochs) const;
    /// The epochs that are complete after this step.
    [[nodiscard]] std::int64_t epochsAfter(std::int64_t step);
    /// The same at every call, with noise levels spread evenly over the distribution.
    [[nodiscard]] std::vector<Draw> validation() const;
    /// As in Draw.
    [[nodiscard]] int packingOf(const Sample& sample) const;
    /// Whether the slots that teach are of the term TeachingWithinMasks. It holds for all of them or for none, so that
    /// they can share their rounds.
    [[nodiscard]] bool preservesOutsideMasks() const { return m_preservesOutsideMasks; }
    [[nodiscard]] HeaviestRound heaviestRound() const;

private:
    using Run = std::vector<const Sample*>;

    SampleSchedule(const SampleSet& samples, DrawSettings settings, const Random& random, SourceRole role);

    /// The slots of this schedule's own samples.
    [[nodiscard]] std::vector<Draw> ownBatch(std::int64_t step);
    [[nodiscard]] Run orderOf(std::int64_t epoch) const;
    [[nodiscard]] std::vector<Run> ruledBatchesOf(std::int64_t epoch) const;
    [[nodiscard]] Run evenBatch(std::int64_t step);
    [[nodiscard]] std::int64_t ruledEpochOf(std::int64_t step);
    [[nodiscard]] Run ruledBatch(std::int64_t step);
    [[nodiscard]] double sigmaAt(double quantile, const Sample& sample) const;

    const SampleSet* m_samples;
    Run m_own;
    /// One for each other role that any sample has.
    std::vector<SampleSchedule> m_guards;
    DrawSettings m_settings;
    Random m_random;
    std::int64_t m_epochLength = 0;
    std::int64_t m_epoch = -1;
    Run m_order;
    // Under a bucket table, epochs differ in length.
    bool m_ruled;
    Bucket m_largest;
    bool m_preservesOutsideMasks = false;
    /// Of each epoch that has been reached, and of the one after.
    std::vector<std::int64_t> m_firstSteps{1};
    std::vector<Run> m_batches;
};

/// One pass through the network: for each team of ranks, the slots that it computes together, or none.
struct RoundAssignment {
    int expert = 0;
    std::vector<std::vector<int>> slotsByTeam;
    LossTerm term = LossTerm::Teaching;
};

/// Deals out a batch, given each slot's bucket and expert. A micro-batch has one bucket, and a round one expert
/// and one term. A slot's packing, if given, multiplies the micro-batch.
std::vector<RoundAssignment> dealRounds(std::span<const Bucket> buckets, std::span<const int> experts, int teams,
                                        int microBatch, std::span<const int> packing = {},
                                        std::span<const LossTerm> terms = {});

}  // namespace danlu
