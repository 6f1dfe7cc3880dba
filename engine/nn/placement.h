#pragma once

#include "nn/unit.h"

namespace danlu {

/// Where a network computes, and in which type.
struct Placement {
    at::Device device = at::kCPU;
    at::ScalarType type = at::kFloat;
};

inline bool isAccelerator(at::Device device) {
    return !device.is_cpu() && !device.is_meta();
}

/// How often this thread has called `upload`.
inline std::int64_t& uploadsOfThread() {
    thread_local std::int64_t count = 0;
    return count;
}

/// A copy of a tensor on the device, made without waiting for the device.
inline Tensor upload(const Tensor& tensor, at::Device device) {
    ++uploadsOfThread();
    const Tensor staged = tensor.is_cpu() && isAccelerator(device) ? tensor.pin_memory() : tensor;
    return staged.to(device, tensor.scalar_type(), /*non_blocking=*/true, /*copy=*/true);
}

}  // namespace danlu
