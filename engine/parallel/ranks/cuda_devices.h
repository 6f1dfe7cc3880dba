#pragma once

#include <c10/core/Device.h>

#include "hardware/devices.h"

namespace danlu {

/// The CUDA device with this GPU's UUID. Throws InputError, with CUDA's reason, if there is none.
c10::Device findCudaDevice(const RankDevice& gpu);

/// Gives back all that LibTorch has cached or keeps for cuBLAS, on every device. No device may be at work.
void releaseCachedMemory(c10::Device device);

/// What LibTorch's allocator could hold on the device now, leaving some for the libraries that allocate beside it.
std::int64_t roomForAllocator(c10::Device device);

/// Makes the allocator run out of memory past this. It has no effect on devices other than GPUs.
void limitAllocator(c10::Device device, std::int64_t bytes);

}  // namespace danlu
