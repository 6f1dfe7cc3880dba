#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"

namespace danlu {

/// A file of /proc or /sys, without its last line end; empty if there is none. Such files report no size.
std::string readKernelFile(const fs::path& file);

/// The cores that the affinity mask and the control group (Docker, Slurm, systemd) leave this process.
int usableCores(const fs::path& root);

struct Ram {
    std::int64_t totalBytes = 0;
    std::int64_t availableBytes = 0;
};

/// The machine's RAM, or the control group's where that is less.
Ram usableRam(const fs::path& root);

/// The RAM that the system gets back when the process in this folder of /proc ends.
std::int64_t privateRamBytes(const fs::path& process);

}  // namespace danlu
