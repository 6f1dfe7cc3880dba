#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/message.h"

namespace danlu {

struct Gpu {
    int index = 0;     ///< Among the GPUs that CUDA_VISIBLE_DEVICES leaves, as `parallel.devices` counts them.
    std::string uuid;  ///< "GPU-…". NVML and CUDA order cards differently; this identifies one to both.
    std::string name;
    std::int64_t totalBytes = 0;
    std::int64_t freeBytes = 0;
    int computeCapability = 0;  ///< 86 for sm_86.
    /// What Danlu's own running jobs hold.
    std::int64_t ownBytes = 0;
    /// Absent where the driver does not tell.
    std::optional<unsigned> busyPercent;
    std::optional<unsigned> celsius;
};

struct Machine {
    std::vector<Gpu> gpus;
    /// Set when NVIDIA hardware is present but cannot be used. `gpus` still lists any other cards that can.
    std::optional<Message> gpuProblem;
    int cores = 1;  ///< Those that this process may use.
    std::int64_t totalRamBytes = 0;
    std::int64_t availableRamBytes = 0;
    /// What those of Danlu's jobs hold that run on GPUs.
    std::int64_t ownRamBytes = 0;

    /// As a job that waits in the queue will find it.
    [[nodiscard]] Machine afterOwnJobs() const;
};

/// The numbers in CUDA_VISIBLE_DEVICES are read in nvidia-smi's order, which CUDA only shares under
/// CUDA_DEVICE_ORDER=PCI_BUS_ID.
Machine detectMachine();
/// Reads /proc, /sys and /usr/lib/wsl below `root`, and loads NVML from `nvmlLibrary`.
Machine detectMachine(const fs::path& root, const fs::path& nvmlLibrary);

/// On the file system that holds `path`, which need not exist yet.
std::int64_t freeDiskBytes(const fs::path& path);

}  // namespace danlu
