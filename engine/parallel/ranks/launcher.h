#pragma once

#include <optional>
#include <string>

namespace danlu {

/// This process's place in a job that torchrun or Slurm's srun has started.
struct Launch {
    int rank = 0;
    int size = 1;
    /// Among the processes on this machine.
    int localRank = 0;
    std::string host;
    int port = 0;
    /// torchrun's agent runs the store itself; otherwise rank 0 has to.
    bool storeExists = false;
    /// Differs between a launcher's restarts, which may reuse the store.
    std::string attempt;

    [[nodiscard]] bool isLoopback() const { return host == "localhost" || host.starts_with("127."); }
};

/// From the environment. Empty unless several processes were started. Throws InputError if variables are missing.
std::optional<Launch> detectLaunch();

}  // namespace danlu
