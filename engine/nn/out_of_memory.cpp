#include "nn/out_of_memory.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace danlu {

bool isOutOfMemory(const std::exception& error) {
    constexpr auto kWords = std::to_array<std::string_view>({
        "CUDA error: out of memory",
        "CUDA driver error: out of memory",
        "CUBLAS_STATUS_ALLOC_FAILED",
        "CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate",
        "CUDNN_STATUS_ALLOC_FAILED",
        "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        // LibTorch tries one convolution after another while their workspaces do not fit, and then says this.
        "was unable to find an engine to execute this computation",
        // These two are NCCL's.
        "'out of memory'",
        "Failed to CUDA calloc",
    });
    if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr) return true;
    const auto* fromTorch = dynamic_cast<const c10::Error*>(&error);
    return fromTorch != nullptr && std::ranges::any_of(kWords, [&](std::string_view words) {
               return fromTorch->msg().find(words) != std::string::npos;
           });
}

}  // namespace danlu
