#pragma once

#include <exception>

namespace danlu {

/// Whether a device ran out of memory. Only LibTorch's own allocator says so by the exception's type: CUDA, cuBLAS,
/// cuDNN and NCCL allocate beside it, and have their own words for it.
bool isOutOfMemory(const std::exception& error);

}  // namespace danlu
