#include "pinned_memory.h"

#include <c10/core/CPUAllocator.h>

#include <algorithm>

namespace danlu::test::simulator {
namespace {

constexpr std::string_view kChangedUnderCopy = "Missing host wait: pinned memory was changed under an unfinished copy";

}  // namespace

PinnedMemory& PinnedMemory::instance() {
    static auto* const memory = new PinnedMemory;
    return *memory;
}

c10::DataPtr PinnedMemory::allocate(std::size_t bytes) {
    if (bytes == 0) return {nullptr, c10::kCPU};
    c10::DataPtr host = c10::GetDefaultCPUAllocator()->allocate(bytes);
    auto* address = static_cast<char*>(host.get());
    std::fill_n(address, bytes, kNanByte);
    const std::scoped_lock lock(m_mutex);
    m_blocks[address] = {std::move(host), bytes};
    m_peak = std::max(m_peak.load(), m_live += static_cast<std::int64_t>(bytes));
    return {address, address, &release, c10::kCPU};
}

// Freeing under an unfinished copy is safe: CUDA's host allocator holds the memory back until the copy ends.
void PinnedMemory::release(void* address) {
    PinnedMemory& memory = instance();
    const std::scoped_lock lock(memory.m_mutex);
    const Block* block = memory.blockAt(address);
    memory.m_transfers.remove_if([&](const Transfer& transfer) { return memory.blockAt(transfer.address) == block; });
    memory.m_live -= static_cast<std::int64_t>(block->bytes);
    memory.m_blocks.erase(static_cast<const char*>(address));
}

PinnedMemory::Block* PinnedMemory::blockAt(const void* address) {
    const auto* byte = static_cast<const char*>(address);
    const auto next = m_blocks.upper_bound(byte);
    if (next == m_blocks.begin()) return nullptr;
    auto& [start, block] = *std::prev(next);
    return byte < start + block.bytes ? &block : nullptr;
}

bool PinnedMemory::holds(const void* address) {
    const std::scoped_lock lock(m_mutex);
    return blockAt(address) != nullptr;
}

void PinnedMemory::transfer(const at::Tensor& pinned, bool writes, const Work& work,
                            const std::function<void()>& copy) {
    const Footprint bytes(pinned);
    auto* const begin = static_cast<char*>(pinned.data_ptr());
    char* const end = begin + (bytes.end() - bytes.begin());

    const std::scoped_lock lock(m_mutex);
    blockAt(begin)->history.add({bytes, writes, work});
    // The history has shown that these come first, or that both only read.
    const bool untouched = deliverIf([&](const Transfer& earlier) {
        return earlier.address < end && begin < earlier.address + earlier.afterwards.size();
    });
    TORCH_CHECK(untouched, kChangedUnderCopy);
    copy();
    // With gaps, the bytes in between are someone else's.
    if (!bytes.isOneRun()) return;
    std::string afterwards(begin, end);
    if (writes) std::fill(begin, end, kNanByte);
    m_transfers.push_back({begin, work, std::string(begin, end), std::move(afterwards)});
}

bool PinnedMemory::deliverIf(const std::function<bool(const Transfer&)>& chosen) {
    bool untouched = true;
    m_transfers.remove_if([&](const Transfer& transfer) {
        if (!chosen(transfer)) return false;
        if (transfer.whileRunning != std::string_view(transfer.address, transfer.whileRunning.size())) {
            untouched = false;
        } else if (transfer.afterwards != transfer.whileRunning) {
            std::ranges::copy(transfer.afterwards, transfer.address);
        }
        return true;
    });
    return untouched;
}

void PinnedMemory::deliverFinished() {
    const std::scoped_lock lock(m_mutex);
    const bool untouched = deliverIf([](const Transfer& each) { return Streams::instance().isFinished(each.work); });
    TORCH_CHECK(untouched, kChangedUnderCopy);
}

void PinnedMemory::deliverAll() {
    const std::scoped_lock lock(m_mutex);
    deliverIf([](const Transfer&) { return true; });
}

}  // namespace danlu::test::simulator
