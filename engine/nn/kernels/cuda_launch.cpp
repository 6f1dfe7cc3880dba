#include "nn/kernels/cuda_launch.h"

#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDAGuard.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>

namespace danlu::kernels {
namespace {

/// weights/gguf/blocks.h, call.h, cuda_form.h, arithmetic.h and cuda_team.h.
constexpr const char* kCudaSource =
#include "cuda_source.inc"
    ;

void requireNvrtc(nvrtcResult result) {
    TORCH_CHECK(result == NVRTC_SUCCESS, "NVRTC: ", nvrtcGetErrorString(result));
}

int dividedUp(int number, int divisor) {
    return (number + divisor - 1) / divisor;
}

/// A thread gets at least two pieces of a row, so that more loads are under way. Teams that have sums are few, so
/// theirs have all the threads that they can use.
int teamThreadsFor(const Call& call) {
    const bool hasSums = call.sums[0] || call.sums[1];
    const bool takesSpans = (call.kernel == Kernel::Quantise || call.kernel == Kernel::Rescale) && call.variant > 1;
    const int pieces = call.width / call.period * dividedUp(call.period, kThreadColumns);
    const int threads = dividedUp(pieces, hasSums ? dividedUp(pieces, 512) : std::max(2, dividedUp(pieces, 256)));
    if (threads > kWarp || takesSpans) return dividedUp(threads, kWarp) * kWarp;
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(threads)));
}

/// Scales and packed rows are read an element at a time, so they may lie anywhere.
bool isAligned(Call call) {
    if (call.kernel >= Kernel::Widen) (call.kernel == Kernel::Quantise ? call.outputs[1] : call.inputs[1]) = {};
    const auto suits = [](const Operand& operand) {
        const Element type = operand.first.type;
        const int bytes = type == Element::Fp8 || type == Element::Int8 ? kThreadColumns : 16;
        const auto places = reinterpret_cast<std::intptr_t>(operand.first.data) | operand.sampleStride |
                            operand.tokenStride | operand.headStride;
        return type == Element::Bytes || places % bytes == 0;
    };
    return call.period % kThreadColumns == 0 && std::ranges::all_of(call.inputs, suits) &&
           std::ranges::all_of(call.outputs, suits);
}

/// The form's members in order, as C++ states them.
std::string initialiserOf(const CudaForm& form) {
    std::string text = "Kernel{" + std::to_string(static_cast<int>(form.kernel)) + "},";
    for (const int number : {form.width, form.period, form.variant, form.rowsPerTeam, static_cast<int>(form.hasHeads),
                             form.teamThreads, static_cast<int>(form.isAligned)}) {
        text += std::to_string(number) + ',';
    }
    for (const Element type : form.types) text += "Element{" + std::to_string(static_cast<int>(type)) + "},";
    return text;
}

/// Never unloaded. A library belongs to no context, so GPUs of one kind share it.
cudaKernel_t cudaKernelFor(const CudaForm& form, c10::Device device) {
    struct Compiled {
        std::mutex mutex;
        std::string code;
        cudaKernel_t entry = nullptr;
    };
    static std::mutex mutex;
    static std::map<std::pair<int, std::string>, Compiled> all;
    const cudaDeviceProp* card = at::cuda::getDeviceProperties(device.index());
    const int capability = 10 * card->major + card->minor;
    std::unique_lock lock(mutex);
    Compiled& compiled = all[{capability, initialiserOf(form)}];
    // Other threads may compile other forms meanwhile.
    lock.unlock();
    const std::scoped_lock own(compiled.mutex);
    if (compiled.entry == nullptr) {
        compiled.code = compileForCuda(form, capability);
        cudaLibrary_t library = nullptr;
        C10_CUDA_CHECK(cudaLibraryLoadData(&library, compiled.code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
        C10_CUDA_CHECK(cudaLibraryGetKernel(&compiled.entry, library, "danlu_fused"));
    }
    return compiled.entry;
}

}  // namespace

CudaForm cudaFormOf(const Call& call) {
    CudaForm form{.kernel = call.kernel,
                  .width = call.width,
                  .period = call.period,
                  .variant = call.variant,
                  .rowsPerTeam = call.rowsPerTeam,
                  .hasHeads = call.heads > 1,
                  .teamThreads = teamThreadsFor(call),
                  .isAligned = isAligned(call)};
    int index = 0;
    for (const Operand& input : call.inputs) form.types[index++] = input.first.type;
    for (const Operand& output : call.outputs) form.types[index++] = output.first.type;
    for (const Line& sum : call.sums) form.types[index++] = sum.type;
    return form;
}

std::string compileForCuda(const CudaForm& form, int capability) {
    const std::string source = "#define DANLU_FORM " + initialiserOf(form) + '\n' + kCudaSource;
    nvrtcProgram program = nullptr;
    requireNvrtc(nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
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

void launchOnCuda(const Call& call, long long teams, c10::Device device) {
    const c10::cuda::CUDAGuard guard(device);
    const CudaForm form = cudaFormOf(call);
    Call argument = call;
    auto count = static_cast<unsigned>(teams);
    std::array<void*, 2> arguments{&argument, &count};
    const dim3 blocks((teams + form.teamsPerBlock() - 1) / form.teamsPerBlock());
    C10_CUDA_CHECK(cudaLaunchKernel(static_cast<const void*>(cudaKernelFor(form, device)), blocks,
                                    dim3(form.blockThreads()), arguments.data(), 0,
                                    c10::cuda::getCurrentCUDAStream(device.index())));
}

}  // namespace danlu::kernels
