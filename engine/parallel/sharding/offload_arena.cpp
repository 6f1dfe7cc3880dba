#include "parallel/sharding/offload_arena.h"

namespace danlu {

void OffloadArena::reserve(std::int64_t bytes) {
    if (bytes <= m_size) return;
    m_overflow.clear();
    m_block.reset();
    m_size = 0;
    m_block = m_rank->allocate(bytes, at::kByte, /*offloaded=*/true);
    m_size = bytes;
}

void OffloadArena::rewind() {
    reserve(m_peak);
    m_taken = 0;
}

Tensor OffloadArena::take(std::int64_t elements, at::ScalarType type) {
    constexpr std::int64_t kAlignment = 64;
    const std::int64_t bytes = elements * static_cast<std::int64_t>(c10::elementSize(type));
    const std::int64_t start = m_taken;
    m_taken += (bytes + kAlignment - 1) / kAlignment * kAlignment;
    m_peak = std::max(m_peak, m_taken);
    if (m_block.defined() && m_taken <= m_size) return m_block.narrow(0, start, bytes).view(type);
    return m_overflow.emplace_back(m_rank->allocate(elements, type, /*offloaded=*/true));
}

}  // namespace danlu
