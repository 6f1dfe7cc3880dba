#include "parallel/profiling/memory_account.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <malloc.h>

#include <mutex>
#include <utility>

#include "parallel/sharding/block_arena.h"

namespace danlu {
namespace {

thread_local std::shared_ptr<MemoryAccount> currentAccount;

/// Any thread may free a tensor, and at any time, so each allocation remembers whom to refund.
class Receipt {
public:
    explicit Receipt(std::size_t bytes) : m_account(currentAccount), m_bytes(static_cast<std::int64_t>(bytes)) {
        if (m_account) m_account->charge(m_bytes);
    }
    ~Receipt() {
        if (m_account) m_account->refund(m_bytes);
    }
    Receipt(const Receipt&) = delete;
    Receipt& operator=(const Receipt&) = delete;

private:
    std::shared_ptr<MemoryAccount> m_account;
    std::int64_t m_bytes;
};

struct ThreadArena {
    std::shared_ptr<BlockArena> arena;

    ~ThreadArena() {
        if (arena) arena->retire();
    }
};

thread_local ThreadArena threadArena;

/// oneDNN frees by the data pointer alone, so what release needs lies just before the data.
class CountingCpuAllocator final : public c10::Allocator {
public:
    c10::DataPtr allocate(std::size_t bytes) override {
        Header header{std::make_unique<Receipt>(bytes), nullptr, kHeader + bytes};
        void* block =
            bytes >= kLeastForArena && threadArena.arena ? threadArena.arena->allocate(header.bytes) : nullptr;
        if (block != nullptr) {
            header.arena = threadArena.arena;
        } else {
            block = c10::alloc_cpu(header.bytes);
        }
        new (block) Header(std::move(header));
        void* data = static_cast<std::byte*>(block) + kHeader;
        return {data, data, &release, c10::kCPU};
    }
    [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return &release; }
    void copy_data(void* to, const void* from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }

private:
    struct Header {
        std::unique_ptr<Receipt> receipt;
        std::shared_ptr<BlockArena> arena;
        std::size_t bytes = 0;
    };

    static constexpr std::size_t kHeader = 64;  // Keeps the data aligned for AVX-512.
    static constexpr std::size_t kLeastForArena = 32 << 10;

    static void release(void* data) {
        if (data == nullptr) return;
        auto* block = reinterpret_cast<Header*>(static_cast<std::byte*>(data) - kHeader);
        const Header header = std::move(*block);
        std::destroy_at(block);
        header.arena ? header.arena->release(block, header.bytes) : c10::free_cpu(block);
    }
};

class CountingMetaAllocator final : public c10::Allocator {
public:
    c10::DataPtr allocate(std::size_t bytes) override {
        return {nullptr, new Receipt(bytes), [](void* receipt) { delete static_cast<Receipt*>(receipt); }, c10::kMeta};
    }
    void copy_data(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) const override {}
};

}  // namespace

void MemoryAccount::charge(std::int64_t bytes) {
    const std::int64_t live = m_live += bytes;
    if (live > m_capacity) {
        m_live -= bytes;
        TORCH_CHECK_WITH(OutOfMemoryError, false, "Out of memory: ", live, " bytes wanted of ", m_capacity);
    }
    // Only the account's own thread charges it.
    if (live > m_peak) m_peak = live;
}

void installCountingAllocators() {
    static std::once_flag once;
    std::call_once(once, [] {
        // Never destroyed: tensors in static variables outlive anything else.
        constexpr std::uint8_t kAboveDefault = 1;
        c10::SetAllocator(c10::kCPU, new CountingCpuAllocator, kAboveDefault);
        c10::SetAllocator(c10::kMeta, new CountingMetaAllocator, kAboveDefault);
        // By default glibc returns freed buffers to the kernel, and each step faults their pages in again.
        ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
        ::mallopt(M_TRIM_THRESHOLD, 1 << 30);
        ::mallopt(M_TOP_PAD, 64 << 20);
    });
}

void keepFreedMemory() {
    threadArena.arena = std::make_shared<BlockArena>();
}

ChargeTo::ChargeTo(std::shared_ptr<MemoryAccount> account)
    : m_previous(std::exchange(currentAccount, std::move(account))) {}

ChargeTo::~ChargeTo() {
    currentAccount = std::move(m_previous);
}

}  // namespace danlu
