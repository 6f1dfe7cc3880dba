#pragma once

#include <cstddef>
#include <map>
#include <mutex>

namespace danlu {

/// RAM that is taken from the system once and then reused, as a GPU's memory is. The C library would give large blocks
/// back, and each step would fault their pages in again. Any thread may free a block.
class BlockArena {
public:
    /// Reserves addresses only. If the system refuses even those, the arena is always full.
    BlockArena();
    ~BlockArena();
    BlockArena(const BlockArena&) = delete;
    BlockArena& operator=(const BlockArena&) = delete;

    /// The lowest gap that fits, so a step that repeats touches the same pages. Null if there is none.
    void* allocate(std::size_t bytes);
    void release(void* block, std::size_t bytes);
    /// Gives all that is free back to the system, now and from now on.
    void retire();

private:
    std::byte* m_start = nullptr;
    std::size_t m_bytes = 0;
    std::mutex m_mutex;
    /// Sizes by address. No two gaps touch.
    std::map<std::byte*, std::size_t> m_gaps;
    bool m_retired = false;
};

/// Until this thread ends, the counting allocator takes its larger CPU tensors from an arena of its own.
void keepFreedMemory();

}  // namespace danlu
