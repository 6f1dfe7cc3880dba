#include "parallel/sharding/block_arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace danlu {
namespace {

std::size_t inWholePages(std::size_t bytes) {
    static const auto kPage = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    return (bytes + kPage - 1) / kPage * kPage;
}

}  // namespace

BlockArena::BlockArena() {
    const auto ram = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
    void* start = ::mmap(nullptr, ram, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return;
    m_start = static_cast<std::byte*>(start);
    m_bytes = m_gaps[m_start] = ram;
}

BlockArena::~BlockArena() {
    if (m_start != nullptr) ::munmap(m_start, m_bytes);
}

void* BlockArena::allocate(std::size_t bytes) {
    bytes = inWholePages(bytes);
    const std::scoped_lock lock(m_mutex);
    const auto gap = std::ranges::find_if(m_gaps, [&](const auto& each) { return each.second >= bytes; });
    if (gap == m_gaps.end()) return nullptr;
    const auto [block, size] = *gap;
    m_gaps.erase(gap);
    if (size > bytes) m_gaps[block + bytes] = size - bytes;
    return block;
}

void BlockArena::release(void* block, std::size_t bytes) {
    const std::scoped_lock lock(m_mutex);
    const auto gap = m_gaps.emplace(static_cast<std::byte*>(block), inWholePages(bytes)).first;
    if (m_retired) ::madvise(block, gap->second, MADV_DONTNEED);
    const auto joinWithNext = [&](auto first) {
        const auto next = std::next(first);
        if (next == m_gaps.end() || first->first + first->second != next->first) return;
        first->second += next->second;
        m_gaps.erase(next);
    };
    joinWithNext(gap);
    if (gap != m_gaps.begin()) joinWithNext(std::prev(gap));
}

void BlockArena::retire() {
    const std::scoped_lock lock(m_mutex);
    m_retired = true;
    for (const auto& [start, size] : m_gaps) ::madvise(start, size, MADV_DONTNEED);
}

}  // namespace danlu
