#include "nn/kernels/cuda_launch.h"

#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDAGuard.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

namespace danlu::kernels {
namespace {

/// weights/gguf/blocks.h, call.h, arithmetic.h and cuda_team.h.
constexpr const char* kCudaSource =
#include "cuda_source.inc"
    ;

void requireNvrtc(nvrtcResult result) {
    TORCH_CHECK(result == NVRTC_SUCCESS, "NVRTC: ", nvrtcGetErrorString(result));
}

/// Never unloaded. A library belongs to no context, so GPUs of one kind share it.
cudaKernel_t cudaKernelFor(Kernel kernel, c10::Device device) {
    struct Compiled {
        std::string code;
        cudaLibrary_t library = nullptr;
        std::map<Kernel, cudaKernel_t> entries;
    };
    static std::mutex mutex;
    static std::map<int, Compiled> byCapability;
    const cudaDeviceProp* card = at::cuda::getDeviceProperties(device.index());
    const int capability = 10 * card->major + card->minor;
    const std::scoped_lock lock(mutex);
    auto& [code, library, entries] = byCapability[capability];
    if (code.empty()) code = compileForCuda(capability);
    if (library == nullptr) {
        C10_CUDA_CHECK(cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    }
    cudaKernel_t& entry = entries[kernel];
    if (entry == nullptr) C10_CUDA_CHECK(cudaLibraryGetKernel(&entry, library, cudaEntryName(kernel).c_str()));
    return entry;
}

}  // namespace

std::string compileForCuda(int capability) {
    nvrtcProgram program = nullptr;
    requireNvrtc(nvrtcCreateProgram(&program, kCudaSource, "kernels.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(&program, nvrtcDestroyProgram);

    const std::string architecture = "--gpu-architecture=sm_" + std::to_string(capability);
    const std::array options{architecture.c_str(), "--std=c++17", "--device-as-default-execution-space",
                             "--prec-div=false"};
    std::size_t size = 0;
    if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
        requireNvrtc(nvrtcGetProgramLogSize(program, &size));
        std::string log(size, '\0');
        requireNvrtc(nvrtcGetProgramLog(program, log.data()));
        TORCH_CHECK(false, "NVRTC: ", log.substr(0, log.find('\0')));
    }
    requireNvrtc(nvrtcGetCUBINSize(program, &size));
    std::string code(size, '\0');
    requireNvrtc(nvrtcGetCUBIN(program, code.data()));
    return code;
}

std::string cudaEntryName(Kernel kernel) {
    return "_ZN5danlu7kernels8runTeamsILi" + std::to_string(static_cast<int>(kernel)) + "EEEvNS0_4CallE";
}

void launchOnCuda(const Call& call, long long teams, c10::Device device) {
    // Quantising waits twice for its whole block, so it runs better in many small ones.
    const bool takesSpans = call.kernel == Kernel::Quantise || call.kernel == Kernel::Rescale;
    const int columnsPerWarp = takesSpans ? kSpan : 4 * 32;
    const c10::cuda::CUDAGuard guard(device);
    const int threads =
        std::min(32 * ((call.width + columnsPerWarp - 1) / columnsPerWarp), kMostThreads / (takesSpans ? 2 : 1));
    Call argument = call;
    std::array<void*, 1> arguments{&argument};
    C10_CUDA_CHECK(cudaLaunchKernel(static_cast<const void*>(cudaKernelFor(call.kernel, device)), dim3(teams),
                                    dim3(threads), arguments.data(), 0,
                                    c10::cuda::getCurrentCUDAStream(device.index())));
}

}  // namespace danlu::kernels
