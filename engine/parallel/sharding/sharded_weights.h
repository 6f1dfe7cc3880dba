#pragma once

#include "parallel/ranks/rank.h"
#include "parallel/sharding/layout.h"
#include "parallel/strategy.h"

namespace danlu {

/// One rank's part of a network's weights, and the buffers in which a unit's weights become whole.
///
/// Units take turns in two slots, by their position in the pass, so that one is filled while the other is read. In
/// backward a unit returns to the slot that it had in forward, so the views that its graph holds are valid again.
/// Shared weights have a slot of their own. Stream ordering is explained in streams.h.
class ShardedWeights {
public:
    ShardedWeights(Rank& rank, const std::vector<WeightGroup>& groups, const Strategy& strategy,
                   const ValueSource& source);

    /// Starts making the unit's weights whole. All ranks call this in the same order.
    void prefetch(int unit, int position);
    /// Holds the rank's stream back until they are whole. They stay so until the unit two positions away is fetched.
    void await(int unit, int position);
    /// Where they then are. Trainable ones require gradients.
    TensorMap views(int unit, int position);

    /// The elements of a trainable segment that this rank updates: all at stage 0, otherwise its shard.
    [[nodiscard]] Tensor updatedPart(int group, int segment);
    /// Rounds new values into the updated part. From a device to RAM that happens on the side stream.
    void update(int group, int segment, const Tensor& values);
    /// Makes what was written to the updated parts visible to all ranks.
    void publishUpdates();
    /// Gives the frozen weights the values of another network with the same parameters, in the memory that they have.
    void refillFrozen(const UnitParameters& parameters, const ValueSource& source);
    /// Has every unit gathered anew. After a failure, ranks may disagree on what their slots hold.
    void forgetGathered();

private:
    struct Slot {
        Tensor bytes;
        int group = -1;
        Fence filled;
    };
    struct Stored {
        Tensor data;
        bool isShard = false;
    };

    Slot& slotFor(int group, int position);
    /// For each segment, the buffer in which it is whole.
    std::vector<Tensor> wholeSegments(int group, int position);

    Rank* m_rank;
    const std::vector<WeightGroup>* m_groups;
    int m_stage;
    Shares m_shares;
    /// By group and segment.
    std::vector<std::vector<Stored>> m_stored;
    std::map<int, Slot> m_slots;
    Fence m_downloaded;
};

/// The slot of a group when its unit runs at `position`: 0 or 1, or a number of its own for shared weights.
inline int slotNumber(const std::vector<WeightGroup>& groups, int group, int position) {
    return groups[group].isTied() ? 2 + group : position % 2;
}

/// The groups that hold a unit's parameters.
std::vector<int> groupsOf(const std::vector<WeightGroup>& groups, int unit);

}  // namespace danlu
