#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <limits>
#include <memory>

// The simulated accelerator
//
// Devices of the type PrivateUse1 that run LibTorch's CPU kernels at once, and throw c10::Error at whatever a GPU would
// refuse, or get wrong only now and then:
//
// - Tensors on different devices in one operation, or an allocation beyond a device's capacity.
// - Two streams that touch the same bytes, one of them writing, with no event wait or host wait between them. A copy
//   between devices counts as work on the destination's current stream alone. CUDA also ties the source's stream to
//   it, but that would hide waits that NCCL needs.
// - Memory that is freed while another stream may still use it. This shows at the next allocation on its own stream.
// - Pinned memory that the host changes under a non-blocking copy. This shows when the host next waits for the copy.
//
// New memory holds NaNs, and so does the target of a non-blocking copy into pinned memory until the host has waited.
// Memory statistics come from at::getDeviceAllocator. Freed memory stays reserved for the stream that it belonged to,
// until the cache is emptied or the device is full. There are no random numbers on the devices.

namespace danlu {
class Recorder;
}

namespace danlu::test::simulator {

inline constexpr int kDeviceCount = 8;
inline constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

/// Once, before any other use of LibTorch. It hides the real GPUs from this process and from its children.
void install();

inline c10::Device device(int index) {
    return {c10::kPrivateUse1, static_cast<c10::DeviceIndex>(index)};
}

/// Starts a test: ends all queued work, clears the peaks and counts, and gives every device this capacity.
void reset(std::int64_t capacityBytes = kUnlimited);
void setCapacity(int index, std::int64_t bytes);

/// How often the host has waited for the device since the last reset: for a value, a blocking copy, a copy to or from
/// pageable memory, an event or a stream.
std::int64_t hostWaits(int index);
/// Those of the waits that were for a copy to or from pageable memory, on any device.
std::int64_t pageableCopies();

/// The operations that this thread has queued on any device. A replay counts as one.
std::int64_t& launchesOfThread();

/// The devices' Recorder. A replay runs the logged operations on the same memory, and none of the code that issued
/// them. A recording leaves other memory as it was, and throws at a host wait, a copy from or to the host, an event, or
/// work on another stream. What it allocates counts as live for as long as the recorder does.
std::unique_ptr<Recorder> recorder(c10::Device device);

/// The pinned memory that is held now, and the most since the last reset.
std::int64_t pinnedBytes();
std::int64_t peakPinnedBytes();

}  // namespace danlu::test::simulator
