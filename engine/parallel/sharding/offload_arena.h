#pragma once

#include "parallel/ranks/rank.h"

namespace danlu {

/// The pinned RAM for one pass's offloaded activations. It is one block, which every pass fills from the start.
/// LibTorch's pinned allocator would round each tensor up to a power of two, and keep the most that each size ever
/// took.
class OffloadArena {
public:
    explicit OffloadArena(const Rank& rank) : m_rank(&rank) {}

    /// Makes the block at least this large. Call it only between passes.
    void reserve(std::int64_t bytes);
    /// Starts a pass. Only the side stream touches the arena, so old copies end before new ones begin.
    void rewind();
    /// A flat tensor. What the block has no room for gets memory of its own, and the next pass a larger block.
    [[nodiscard]] Tensor take(std::int64_t elements, at::ScalarType type);

    /// The most that any pass has taken.
    [[nodiscard]] std::int64_t peakBytes() const { return m_peak; }

private:
    const Rank* m_rank;
    Tensor m_block;
    /// Kept until the next pass, since freeing registered memory waits for the device.
    std::vector<Tensor> m_overflow;
    std::int64_t m_size = 0;
    std::int64_t m_taken = 0;
    std::int64_t m_peak = 0;
};

}  // namespace danlu
