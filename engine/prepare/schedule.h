#pragma once

#include <span>

#include "job/job.h"
#include "nn/random.h"
#include "prepare/samples.h"

namespace danlu {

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
};

/// Which samples train when, and at which noise level. It depends on the seed, the step and the slot alone, so every
/// rank, under every plan and after any resume, sees the same.
class SampleSchedule {
public:
    SampleSchedule(const SampleSet& samples, DrawSettings settings, std::uint64_t seed);

    /// The batch of a step, counted from 1. Each epoch has every sample as often as its repeats say. Under a
    /// bucket table, an item draws one of its buckets or none each time, and a batch is of one entry of the table.
    [[nodiscard]] std::vector<Draw> batch(std::int64_t step);
    [[nodiscard]] std::int64_t stepsIn(int epochs) const;
    /// The epochs that are complete after this step.
    [[nodiscard]] std::int64_t epochsAfter(std::int64_t step);
    /// The same at every call, with noise levels spread evenly over the distribution.
    [[nodiscard]] std::vector<Draw> validation() const;
    /// As in Draw.
    [[nodiscard]] int packingOf(const Sample& sample) const;

private:
    using Run = std::vector<const Sample*>;

    [[nodiscard]] Run orderOf(std::int64_t epoch) const;
    [[nodiscard]] std::vector<Run> ruledBatchesOf(std::int64_t epoch) const;
    [[nodiscard]] Run evenBatch(std::int64_t step);
    [[nodiscard]] std::int64_t ruledEpochOf(std::int64_t step);
    [[nodiscard]] Run ruledBatch(std::int64_t step);
    [[nodiscard]] double sigmaAt(double quantile, const Sample& sample) const;

    const SampleSet* m_samples;
    DrawSettings m_settings;
    Random m_random;
    std::int64_t m_epochLength;
    std::int64_t m_epoch = -1;
    Run m_order;
    // Under a bucket table, epochs differ in length.
    bool m_ruled;
    Bucket m_largest;
    /// Of each epoch that has been reached, and of the one after.
    std::vector<std::int64_t> m_firstSteps{1};
    std::vector<Run> m_batches;
};

/// One pass through the network: for each team of ranks, the slots that it computes together, or none.
struct RoundAssignment {
    int expert = 0;
    std::vector<std::vector<int>> slotsByTeam;
};

/// Deals out a batch, given each slot's bucket and expert. A micro-batch has one bucket, and a round one expert.
/// A slot's packing, if given, multiplies the micro-batch.
std::vector<RoundAssignment> dealRounds(std::span<const Bucket> buckets, std::span<const int> experts, int teams,
                                        int microBatch, std::span<const int> packing = {});

}  // namespace danlu
