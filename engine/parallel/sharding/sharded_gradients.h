#pragma once

#include "parallel/sharding/sharded_weights.h"

namespace danlu {

/// One rank's part of the fp32 gradients, summed over micro-batches and ranks.
///
/// Below stage 2 each rank sums whole gradients and they are reduced once a step. From stage 2 on, a unit's gradients
/// pass through one of two slots and are reduced at once, into the rank's shard.
class ShardedGradients {
public:
    ShardedGradients(Rank& rank, const std::vector<WeightGroup>& groups, const Strategy& strategy);

    void clear();
    /// Makes ready for a unit's gradients. All ranks call this in the same order, also those without a sample.
    void open(int unit, int position);
    /// Adds what the unit's backward produced.
    void add(int unit, int position, const TensorMap& gradients);
    /// Starts reducing a group that no unit will add to in this round.
    void release(int group, int position, bool isLastRound);
    /// Completes all reductions.
    void finish();

    /// Whether any sample of this step reached the group; an expert may have had none.
    [[nodiscard]] bool wasUsed(int group) const { return m_sums[group].used; }
    /// The gradient of ShardedWeights::updatedPart.
    [[nodiscard]] Tensor updatedPart(int group, int segment) const;
    /// A scalar. Over all ranks, these sum to the square of the global norm.
    [[nodiscard]] Tensor squaredNormShare() const;

private:
    struct Sum {
        /// By segment; undefined for frozen ones.
        std::vector<Tensor> segments;
        std::int64_t wholeElements = 0;
        bool used = false;
        bool reduced = false;
    };
    struct Slot {
        Tensor elements;
        int group = -1;
        Fence drained;
    };

    /// From stage 2 on, gives the group its slot, drained and zeroed, unless it has that already.
    void claimSlot(int group, int position);
    /// The buffers that a group's backward adds to, by segment.
    [[nodiscard]] std::vector<Tensor> targets(int group, int position) const;
    void reduceWhole(int group);

    Rank* m_rank;
    const std::vector<WeightGroup>* m_groups;
    int m_stage;
    Shares m_shares;
    std::vector<Sum> m_sums;
    std::map<int, Slot> m_slots;
};

}  // namespace danlu
