#include "hardware/nvml.h"

#include <dlfcn.h>

#include <array>

#include "base/error.h"

namespace danlu {
namespace {

// What the pinned LibTorch runs on. Programs built for CUDA 12.9 need a driver for any CUDA 12.
constexpr int kOldestCudaDriver = 12000;
constexpr int kOldestComputeCapability = 50;

// From nvml.h, which is on the include path only beside LibTorch.
using NvmlDevice = void*;
struct NvmlMemory {
    std::uint64_t total = 0;
    std::uint64_t free = 0;
    std::uint64_t used = 0;
};
struct NvmlProcess {
    unsigned id = 0;
    std::uint64_t bytes = 0;
    unsigned gpuInstance = 0;
    unsigned computeInstance = 0;
};
constexpr std::uint64_t kNvmlUnknown = ~std::uint64_t{0};
constexpr int kNvmlSuccess = 0;
constexpr int kNvmlVersionMismatch = 18;
constexpr unsigned kNvmlTextSize = 96;

/// NVML, from nvmlInit to nvmlShutdown. Failures throw Error.
class Nvml {
public:
    // Never unloaded: NCCL and LibTorch open the same library, and it may have started threads.
    explicit Nvml(const fs::path& library) : m_library(::dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
        if (m_library == nullptr) throw Error("gpu_driver_missing");
        m_shutdown = find<int()>("nvmlShutdown");
        call("nvmlInit_v2");
    }
    ~Nvml() { m_shutdown(); }
    Nvml(const Nvml&) = delete;
    Nvml& operator=(const Nvml&) = delete;

    /// The arguments must have exactly the types that nvml.h declares.
    template <class... Arguments>
    void call(const char* function, Arguments... arguments) const {
        const int status = find<int(Arguments...)>(function)(arguments...);
        if (status == kNvmlVersionMismatch) throw Error("gpu_driver_mismatch");
        if (status != kNvmlSuccess) {
            throw Error("gpu_driver_failed", {{"detail", find<const char*(int)>("nvmlErrorString")(status)}});
        }
    }

    [[nodiscard]] std::string text(const char* function, NvmlDevice device) const {
        std::array<char, kNvmlTextSize + 1> buffer{};
        call(function, device, buffer.data(), kNvmlTextSize);
        return buffer.data();
    }

private:
    template <class Signature>
    [[nodiscard]] Signature* find(const char* function) const {
        void* address = ::dlsym(m_library, function);
        if (address == nullptr) throw Error("gpu_driver_too_old");
        return reinterpret_cast<Signature*>(address);
    }

    void* m_library;
    int (*m_shutdown)() = nullptr;
};

/// Empty where the driver does not tell, as under WSL2.
std::map<unsigned, std::int64_t> readUsers(const Nvml& nvml, NvmlDevice device) {
    constexpr unsigned kMostUsers = 256;
    std::vector<NvmlProcess> processes(kMostUsers);
    unsigned count = kMostUsers;
    try {
        nvml.call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, processes.data());
    } catch (const Error&) {
        return {};
    }
    processes.resize(count);
    std::map<unsigned, std::int64_t> users;
    for (const NvmlProcess& process : processes) {
        if (process.bytes != kNvmlUnknown) users[process.id] += static_cast<std::int64_t>(process.bytes);
    }
    return users;
}

DriverReport::Card readCard(const Nvml& nvml, unsigned index) {
    DriverReport::Card card;
    Gpu& gpu = card.gpu;
    try {
        NvmlDevice device = nullptr;
        nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device);
        gpu.uuid = nvml.text("nvmlDeviceGetUUID", device);
        gpu.name = nvml.text("nvmlDeviceGetName", device);
        NvmlMemory memory;
        nvml.call("nvmlDeviceGetMemoryInfo", device, &memory);
        gpu.totalBytes = static_cast<std::int64_t>(memory.total);
        gpu.freeBytes = static_cast<std::int64_t>(memory.free);
        card.users = readUsers(nvml, device);
        int major = 0;
        int minor = 0;
        nvml.call("nvmlDeviceGetCudaComputeCapability", device, &major, &minor);
        gpu.computeCapability = major * 10 + minor;
        if (gpu.computeCapability < kOldestComputeCapability)
            card.problem = Message{"gpu_too_old", {{"name", gpu.name}}};
    } catch (const Error& error) {
        card.problem = error.message();
    }
    return card;
}

/// A card that lacks a sensor still trains.
void readSensors(const Nvml& nvml, unsigned index, Gpu& gpu) {
    try {
        NvmlDevice device = nullptr;
        nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device);
        constexpr int kCoreSensor = 0;
        unsigned celsius = 0;
        nvml.call("nvmlDeviceGetTemperature", device, kCoreSensor, &celsius);
        gpu.celsius = celsius;
        std::array<unsigned, 2> coresAndMemory{};
        nvml.call("nvmlDeviceGetUtilizationRates", device, coresAndMemory.data());
        gpu.busyPercent = coresAndMemory[0];
    } catch (const Error&) {
        return;
    }
}

}  // namespace

DriverReport askDriver(const fs::path& nvmlLibrary) {
    DriverReport report;
    try {
        const Nvml nvml(nvmlLibrary);
        unsigned count = 0;
        nvml.call("nvmlDeviceGetCount_v2", &count);
        for (unsigned index = 0; index < count; ++index) {
            readSensors(nvml, index, report.cards.emplace_back(readCard(nvml, index)).gpu);
        }
        int cudaVersion = 0;
        nvml.call("nvmlSystemGetCudaDriverVersion", &cudaVersion);
        if (cudaVersion < kOldestCudaDriver) report.problem = Message{"gpu_driver_too_old"};
    } catch (const Error& error) {
        report.problem = error.message();
    }
    return report;
}

}  // namespace danlu
