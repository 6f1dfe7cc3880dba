#pragma once

#include <c10/core/Allocator.h>

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>

#include "history.h"

namespace danlu::test::simulator {

/// Host memory that the devices copy to and from in the background. The host's own reads and writes cannot be
/// intercepted, so the bytes under an unfinished copy are remembered, and compared when it finishes.
class PinnedMemory final : public c10::Allocator {
public:
    static PinnedMemory& instance();

    c10::DataPtr allocate(std::size_t bytes) override;
    void copy_data(void* to, const void* from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }
    [[nodiscard]] bool holds(const void* address);
    [[nodiscard]] std::int64_t liveBytes() const { return m_live; }
    [[nodiscard]] std::int64_t peakBytes() const { return m_peak; }
    void resetPeak() { m_peak = m_live.load(); }

    /// Runs `copy`, which reads or writes the pinned tensor, as work that the host has yet to wait for.
    void transfer(const at::Tensor& pinned, bool writes, const Work& work, const std::function<void()>& copy);
    /// Lets the host see the copies that have finished. Throws if it has changed memory under one.
    void deliverFinished();
    /// Ends every copy, whatever has happened to its memory.
    void deliverAll();

private:
    struct Block {
        c10::DataPtr host;
        std::size_t bytes = 0;
        History history;
    };
    struct Transfer {
        char* address = nullptr;
        Work work;
        std::string whileRunning;
        std::string afterwards;
    };

    static void release(void* address);
    Block* blockAt(const void* address);
    /// Returns whether the memory under all of them was left alone.
    bool deliverIf(const std::function<bool(const Transfer&)>& chosen);

    std::mutex m_mutex;
    std::map<const char*, Block> m_blocks;
    std::list<Transfer> m_transfers;
    std::atomic<std::int64_t> m_live = 0;
    std::atomic<std::int64_t> m_peak = 0;
};

}  // namespace danlu::test::simulator
