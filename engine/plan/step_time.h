#pragma once

#include "hardware/devices.h"
#include "parallel/strategy.h"
#include "plan/demand.h"
#include "train/trainee.h"

namespace danlu {

/// Estimates durations from counted operations and bytes, at the slowest device's rates unless samples follow speed.
class StepTime {
public:
    StepTime(const Model& model, const Trainee& trainee, const Demand& demand, const std::vector<RankDevice>& devices,
             const OptimizerSettings& optimizer);

    /// The mean over the dataset's buckets.
    [[nodiscard]] double step(const Strategy& strategy) const;
    /// One pass of the largest bucket on all ranks, without the update.
    [[nodiscard]] double round(const Strategy& strategy) const;
    /// By rank, the samples that it trains on in a second.
    [[nodiscard]] std::vector<double> speeds() const;
    /// One video for each of `prompts`, where decoding one takes `decodingFlops`.
    [[nodiscard]] double previews(const Strategy& strategy, const GenerationOutline& preview,
                                  double decodingFlops) const;
    /// Forward passes alone, for so many samples over all ranks.
    [[nodiscard]] double inference(const Strategy& strategy, const Workload& workload, int samples) const;
    /// For an encoder's or a decoder's work on one rank.
    [[nodiscard]] double convolutions(double flops) const;

private:
    /// At the rates of the slowest of `devices`, but with so many ranks.
    StepTime(const Model& model, const Trainee& trainee, const Demand& demand, const std::vector<RankDevice>& devices,
             const OptimizerSettings& optimizer, int ranks);

    [[nodiscard]] const StepTime& on(int rank) const { return m_byRank.empty() ? *this : m_byRank[rank]; }
    /// Forward and backward for a batch of one bucket, however it is dealt out.
    [[nodiscard]] double batchSeconds(const Strategy& strategy, const Workload& workload, int batch, int packing) const;
    /// The largest part that a rank has of what is sharded.
    [[nodiscard]] double largestShare(const Strategy& strategy) const;
    /// The part of a buffer that holds the link up while it is gathered or reduced.
    [[nodiscard]] double linkShare(const Strategy& strategy) const;
    /// Counts a block's or another unit's matrix that is stored as the trainee's base.
    void addQuantised(const Trainee& trainee, const Shape& matrix, double storedBytes);
    void addToBlocks(const Shape& shape);
    /// One sample on each team.
    [[nodiscard]] double forward(const Strategy& strategy, const Workload& workload) const;
    /// Forward and backward, for `samples` on each team, in `rounds` passes.
    [[nodiscard]] double passes(const Strategy& strategy, const Workload& workload, int samples, int rounds) const;
    [[nodiscard]] double update(const Strategy& strategy) const;
    /// One rank's share of a sample's forward pass, apart from attention; and attention's.
    [[nodiscard]] double linearSeconds(const Strategy& strategy, const Workload& workload) const;
    [[nodiscard]] double attentionSeconds(const Strategy& strategy, const Workload& workload) const;
    /// The same for the work that is bound by memory: norms, gates, GELU and a LoRA's products.
    [[nodiscard]] double elementwiseSeconds(const Strategy& strategy, const Workload& workload) const;
    /// For the exchanges around attention in one pass of a sample.
    [[nodiscard]] double exchangeSeconds(const Strategy& strategy, const Workload& workload) const;
    /// For fetching every weight once, from RAM and from the other ranks.
    [[nodiscard]] double gatherSeconds(const Strategy& strategy) const;
    /// A rank's share of one sample's residual stream, summed over the blocks.
    [[nodiscard]] double streamBytes(const Strategy& strategy, const Workload& workload) const;
    /// With the host's time for issuing the operations, counted in forward and backward passes.
    [[nodiscard]] double withLaunches(double computeSeconds, double passes, bool isReplayed = false) const;
    [[nodiscard]] double withTransfers(double computeSeconds, double transferSeconds) const;

    std::vector<std::pair<Load, Workload>> m_loads;
    /// At each device's own rates. Empty if those are all the same.
    std::vector<StepTime> m_byRank;
    int m_ranks;
    int m_blocks;
    bool m_onCpu;
    bool m_hasExperts;
    /// Each round begins with a forward pass for the guidance loss.
    bool m_isGuided;
    OptimizerSettings m_optimizer;
    AdapterKind m_adapter;
    Rates m_rates;
    Rates::EightBit m_eightBit;
    /// In the compute type.
    Rates::Arithmetic m_arithmetic;
    double m_elementBytes;
    // Of one expert.
    double m_frozenBytes = 0;
    double m_trainedBytes = 0;
    double m_gradientBytes = 0;
    double m_blockWeights = 0;
    /// The multiplications that a token takes on its way through a LoKr's blocks.
    double m_kroneckerWeights = 0;
    /// For widening a quantised base once, and for transposing the matrices that multiply in 8 bits.
    double m_wideningSeconds = 0;
    double m_transposingSeconds = 0;
    /// The weights that multiply in 8 bits, and what one token takes on its way through them.
    double m_eightBitWeights = 0;
    double m_eightBitSecondsPerToken = 0;
    /// Of the residual stream.
    double m_width = 1;
    std::int64_t m_largestMatrix = 0;
};

/// The slowest device's, for a base in this format. All 0 if any device lacks them or has not been timed.
Rates::EightBit eightBitRatesOf(const std::vector<RankDevice>& devices, BaseFormat base);

int countBlocks(const Network& network);
bool hasExperts(const Network& network);

}  // namespace danlu
