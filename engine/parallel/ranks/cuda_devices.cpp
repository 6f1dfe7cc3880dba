#include "parallel/ranks/cuda_devices.h"

#include <ATen/Context.h>
#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <cstdlib>

#include "base/error.h"
#include "nn/placement.h"
#include "parallel/replay/recorder.h"

namespace danlu {
namespace {

/// As NVML writes it.
std::string formatUuid(const cudaUUID_t& uuid) {
    std::string text = "GPU";
    int position = 0;
    for (const char byte : uuid.bytes) {
        if (position == 0 || position == 4 || position == 6 || position == 8 || position == 10) text += '-';
        text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
        ++position;
    }
    return text;
}

/// Called before the rank threads exist, since setenv is not safe beside them. The user's own values stay.
void setLibraryDefaults() {
    // No LibTorch watchdog: it aborts the process at a CUDA fault, before the rank can say what happened.
    // Collectives on the current stream still do not block.
    ::setenv("TORCH_NCCL_BLOCKING_WAIT", "1", /*replace=*/0);
    // Otherwise NCCL allocates its buffers at the first collective, which may come when the GPU is full.
    ::setenv("NCCL_RUNTIME_CONNECT", "0", /*replace=*/0);
    // The flight recorder's first entry for a group takes no lock, and here ranks are threads.
    ::setenv("TORCH_FR_BUFFER_SIZE", "0", /*replace=*/0);
    // The numbers in CUDA_VISIBLE_DEVICES then mean to CUDA what they meant when the GPUs were listed.
    ::setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", /*replace=*/0);
    // cuBLAS may otherwise add the parts of a long sum in 16 bits, and a LoRA's gradients are such sums.
    at::globalContext().setAllowBF16ReductionCuBLAS(false);
    at::globalContext().setAllowFP16ReductionCuBLAS(false);
}

}  // namespace

c10::Device findCudaDevice(const RankDevice& gpu) {
    const auto check = [&](cudaError_t status) {
        if (status == cudaSuccess) return;
        throw InputError("cuda_unusable", {{"name", gpu.name}, {"detail", cudaGetErrorString(status)}});
    };
    setLibraryDefaults();
    int count = 0;
    check(cudaGetDeviceCount(&count));
    for (int index = 0; index < count; ++index) {
        cudaDeviceProp properties{};
        check(cudaGetDeviceProperties(&properties, index));
        if (formatUuid(properties.uuid) != gpu.uuid) continue;
        // The allocator's statistics exist only after this.
        at::globalContext().lazyInitDevice(c10::kCUDA);
        return {c10::kCUDA, static_cast<c10::DeviceIndex>(index)};
    }
    throw InputError("cuda_device_hidden", {{"name", gpu.name}, {"uuid", gpu.uuid}});
}

void releaseCachedMemory(c10::Device device) {
    if (!isAccelerator(device)) return;
    // A workspace is never freed unasked, and holds on to the whole block that it was cut from. But a graph
    // has its address.
    if (device.is_cuda() && !mayHaveCudaGraphs()) at::cuda::clearCublasWorkspaces();
    at::getDeviceAllocator(device.type())->emptyCache();
}

std::int64_t roomForAllocator(c10::Device device) {
    // For kernels that are loaded at their first use, and for the handles of cuBLAS and cuDNN.
    constexpr std::int64_t kLeftToLibraries = std::int64_t{300} << 20;
    constexpr auto kAllPools = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
    c10::DeviceAllocator* allocator = at::getDeviceAllocator(device.type());
    const auto free = static_cast<std::int64_t>(allocator->getMemoryInfo(device.index()).first);
    const std::int64_t held = allocator->getDeviceStats(device.index()).reserved_bytes[kAllPools].current;
    return std::max<std::int64_t>(0, free + held - (device.is_cuda() ? kLeftToLibraries : 0));
}

void limitAllocator(c10::Device device, std::int64_t bytes) {
    if (!device.is_cuda()) return;
    const auto total = static_cast<double>(at::cuda::getDeviceProperties(device.index())->totalGlobalMem);
    c10::cuda::CUDACachingAllocator::setMemoryFraction(std::min(1.0, static_cast<double>(bytes) / total),
                                                       device.index());
}

}  // namespace danlu
