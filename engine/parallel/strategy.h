#pragma once

#include <compare>
#include <cstdint>

#include "parallel/shares.h"

namespace danlu {

enum class Checkpointing : std::uint8_t { None, Selective, Full };

/// How a step is spread over devices and memory. No choice here changes the result, apart from rounding.
struct Strategy {
    static constexpr int kAllBlocks = 1'000'000;

    /// 0 replicates; 1 shards optimizer state; 2 also gradients; 3 also weights.
    int stage = 0;
    /// The last `plainBlocks` keep their activations, the `selectiveBlocks` before them keep attention's results, and
    /// any others keep only their inputs.
    int plainBlocks = kAllBlocks;
    int selectiveBlocks = 0;
    bool offloadOptimizer = false;
    bool offloadWeights = false;
    bool offloadActivations = false;
    int sequence = 1;
    /// Under `samples`, that of the fastest team.
    int microBatch = 1;
    /// By rank, of all that is sharded.
    Shares shards;
    /// By team, of each batch. A team with 0 gets no sample.
    Shares samples;
    /// What each device has to spare for tapes of its rounds (parallel/replay). Not under a sequence split or with
    /// offloaded activations, which use the side stream within a unit.
    std::int64_t tapeBytes = 0;

    void checkpointAll(Checkpointing mode) {
        plainBlocks = mode == Checkpointing::None ? kAllBlocks : 0;
        selectiveBlocks = mode == Checkpointing::Selective ? kAllBlocks : 0;
    }

    [[nodiscard]] Checkpointing checkpointing(int blocksAfter) const {
        if (blocksAfter < plainBlocks) return Checkpointing::None;
        return blocksAfter < plainBlocks + selectiveBlocks ? Checkpointing::Selective : Checkpointing::Full;
    }

    auto operator<=>(const Strategy&) const = default;
};

}  // namespace danlu
