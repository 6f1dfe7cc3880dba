#include "parallel/ranks/launcher.h"

#include <charconv>
#include <cstdlib>

#include "base/error.h"

namespace danlu {
namespace {

constexpr int kDefaultPort = 29500;

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

int number(const char* name, int fallback, int limit = 65536) {
    const std::string text = variable(name);
    if (text.empty()) return fallback;
    int value = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr != end || value < 0 || value >= limit) {
        throw InputError("launch_incomplete", {{"variable", name}});
    }
    return value;
}

}  // namespace

std::optional<Launch> detectLaunch() {
    Launch launch{.host = variable("MASTER_ADDR")};
    if (!variable("RANK").empty() && !variable("WORLD_SIZE").empty()) {
        launch.size = number("WORLD_SIZE", 1);
        launch.rank = number("RANK", 0, launch.size);
        launch.localRank = number("LOCAL_RANK", launch.rank);
        launch.storeExists = variable("TORCHELASTIC_USE_AGENT_STORE") == "True";
        launch.attempt = variable("TORCHELASTIC_RESTART_COUNT");
    } else if (!variable("SLURM_STEP_NUM_TASKS").empty()) {
        // Not SLURM_NTASKS, which a batch script has even when it starts only one process.
        launch.size = number("SLURM_STEP_NUM_TASKS", 1);
        launch.rank = number("SLURM_PROCID", 0, launch.size);
        launch.localRank = number("SLURM_LOCALID", 0);
        if (launch.host.empty() && number("SLURM_STEP_NUM_NODES", 0) == 1) launch.host = "127.0.0.1";
    }
    if (launch.size <= 1) return std::nullopt;
    if (launch.host.empty()) throw InputError("launch_incomplete", {{"variable", "MASTER_ADDR"}});
    launch.port = number("MASTER_PORT", kDefaultPort);
    return launch;
}

}  // namespace danlu
