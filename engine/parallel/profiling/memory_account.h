#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>

namespace danlu {

/// Counts the CPU and meta tensors that a thread allocates, so that a CPU rank has a peak and a capacity as a GPU
/// does, and so that the planner can measure a step on tensors without data.
class MemoryAccount {
public:
    static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

    explicit MemoryAccount(std::int64_t capacity = kUnlimited) : m_capacity(capacity) {}

    /// Throws c10::OutOfMemoryError past the capacity.
    void charge(std::int64_t bytes);
    void refund(std::int64_t bytes) { m_live -= bytes; }

    [[nodiscard]] std::int64_t live() const { return m_live; }
    [[nodiscard]] std::int64_t peak() const { return m_peak; }
    void setCapacity(std::int64_t bytes) { m_capacity = bytes; }
    void resetPeak() { m_peak = m_live.load(); }

private:
    std::int64_t m_capacity;
    std::atomic<std::int64_t> m_live = 0;
    std::atomic<std::int64_t> m_peak = 0;
};

/// Puts the counting allocators in place. Call it before other threads use LibTorch; later calls do nothing.
void installCountingAllocators();

/// While it lives, this thread's tensors are charged to the account.
class ChargeTo {
public:
    explicit ChargeTo(std::shared_ptr<MemoryAccount> account);
    ~ChargeTo();
    ChargeTo(const ChargeTo&) = delete;
    ChargeTo& operator=(const ChargeTo&) = delete;

private:
    std::shared_ptr<MemoryAccount> m_previous;
};

}  // namespace danlu
