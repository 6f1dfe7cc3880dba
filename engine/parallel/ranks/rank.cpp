#include "parallel/ranks/rank.h"

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/ScopeExit.h>
#include <cuda_runtime_api.h>
#include <unistd.h>

#include "nn/out_of_memory.h"
#include "nn/placement.h"
#include "nn/shape_kernels.h"

namespace danlu {
namespace {

constexpr auto kEveryPool = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);

c10::CachingDeviceAllocator::DeviceStats statisticsOf(at::Device device) {
    return at::getDeviceAllocator(device.type())->getDeviceStats(device.index());
}

/// Page-locked RAM of the size asked for. LibTorch's pinned allocator rounds up to a power of two and frees nothing.
Tensor allocateRegistered(std::int64_t elements, at::ScalarType type, at::Device device) {
    if (elements == 0) return at::empty({0}, type);
    // Whole pages, because two registered ranges must not share one.
    const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    const std::size_t bytes = (elements * c10::elementSize(type) + page - 1) / page * page;
    std::size_t space = bytes + page;
    const Tensor block = at::empty({static_cast<std::int64_t>(space)}, at::kByte);
    void* data = block.data_ptr();
    std::align(page, bytes, data, space);
    if (const cudaError_t status = cudaHostRegister(data, bytes, cudaHostRegisterPortable); status != cudaSuccess) {
        // Left in place, the error would be reported for the next kernel.
        std::ignore = cudaGetLastError();
        TORCH_WARN_ONCE("Offloading will be slower, because RAM could not be locked: ", cudaGetErrorString(status));
        return at::from_blob(data, {elements}, [block](void*) {}, type);
    }
    const auto release = [block, device](void* registered) {
        const c10::DeviceGuard guard(device);
        // Nothing tracks the copies that may still use this memory. A failed device has none.
        std::ignore = cudaDeviceSynchronize();
        std::ignore = cudaHostUnregister(registered);
    };
    return at::from_blob(data, {elements}, release, type);
}

}  // namespace

Rank Rank::imagine(int ranks, int sequence, int index) {
    installCountingAllocators();
    installShapeKernels();
    return {at::kMeta, Communicator({0, ranks}, index), Communicator({index / sequence * sequence, sequence}, index),
            SideStream(at::kMeta), std::make_shared<MemoryAccount>()};
}

Tensor Rank::allocate(std::int64_t elements, at::ScalarType type, bool offloaded) const {
    const at::TensorOptions options = at::dtype(type).device(device);
    if (!offloaded) return at::empty({elements}, options);
    const ChargeTo host(hostMemory);
    if (device.is_cuda()) return allocateRegistered(elements, type, device);
    return at::empty({elements}, isAccelerator(device) ? options.device(at::kCPU).pinned_memory(true) : options);
}

void Rank::onHost(const std::function<void()>& work) const {
    const ChargeTo host(hostMemory);
    work();
}

void Rank::onDeviceOrCpu(const std::function<void(at::Device)>& work) const {
    try {
        return work(device);
    } catch (const c10::Error& error) {
        if (!isOutOfMemory(error)) throw;
    }
    if (isAccelerator(device) && reports->warn && !reports->warnedOfCpu.exchange(true)) {
        reports->warn({"codec_on_cpu", {{"rank", index()}}});
    }
    ++reports->unwatched;
    const auto watchAgain = c10::make_scope_exit([&] { --reports->unwatched; });
    onHost([&] { work(at::kCPU); });
}

std::int64_t Rank::liveBytes() const {
    return isAccelerator(device) ? statisticsOf(device).allocated_bytes[kEveryPool].current / sharers : memory->live();
}

std::int64_t Rank::peakBytes() const {
    if (!isAccelerator(device)) return memory->peak();
    return std::max(statisticsOf(device).allocated_bytes[kEveryPool].peak / sharers, replayedPeakBytes);
}

std::int64_t Rank::peakReservedBytes() const {
    return isAccelerator(device) ? statisticsOf(device).reserved_bytes[kEveryPool].peak / sharers : memory->peak();
}

std::int64_t Rank::reservedBytes() const {
    return isAccelerator(device) ? statisticsOf(device).reserved_bytes[kEveryPool].current / sharers : memory->live();
}

void Rank::meetAll(const std::string& purpose) const {
    if (rendezvous != nullptr) rendezvous->meet(index(), {0, world.size()}, purpose);
}

void Rank::resetPeak() {
    replayedPeakBytes = 0;
    if (isAccelerator(device)) at::getDeviceAllocator(device.type())->resetPeakStats(device.index());
    memory->resetPeak();
}

void Rank::setActivity(std::string activity) const {
    if (rendezvous != nullptr) rendezvous->setActivity(index(), std::move(activity));
}

}  // namespace danlu
