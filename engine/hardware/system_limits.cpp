#include "hardware/system_limits.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/words.h"

namespace danlu {
namespace {

/// The number after `name` in a table such as /proc/meminfo; 0 if it is absent.
std::int64_t field(const std::string& table, std::string_view name) {
    for (const std::string& line : words::split(table, '\n')) {
        std::istringstream columns(line);
        std::string label;
        std::int64_t value = 0;
        if (columns >> label >> value && label == name) return value;
    }
    return 0;
}

std::optional<std::int64_t> numberIn(const fs::path& file) {
    return words::integer(readKernelFile(file));
}

/// The folders of this process's control group and of all above it, in versions 1 and 2. Each may set a limit.
std::vector<fs::path> groupFolders(const fs::path& root, std::string_view controller) {
    std::vector<fs::path> folders;
    for (const std::string& line : words::split(readKernelFile(root / "proc/self/cgroup"), '\n')) {
        // "4:cpu,cpuacct:/docker/…" in version 1, "0::/user.slice/…" in version 2.
        const std::vector<std::string> columns = words::split(line, ':');
        if (columns.size() < 3) continue;
        const bool unified = columns[1].empty();
        if (!unified && std::ranges::count(words::split(columns[1], ','), controller) == 0) continue;
        folders.push_back(root / "sys/fs/cgroup" / (unified ? "" : controller));
        for (const fs::path& name : fs::path(line.substr(line.find(":/") + 1)).relative_path()) {
            folders.push_back(folders.back() / name);
        }
    }
    return folders;
}

}  // namespace

std::string readKernelFile(const fs::path& file) {
    std::ostringstream contents;
    contents << std::ifstream(file).rdbuf();
    return std::string(words::trimmed(contents.view()));
}

int usableCores(const fs::path& root) {
    cpu_set_t mask{};
    std::int64_t cores = std::thread::hardware_concurrency();
    if (::sched_getaffinity(0, sizeof mask, &mask) == 0) cores = CPU_COUNT(&mask);
    const auto limit = [&](std::optional<std::int64_t> quota, std::optional<std::int64_t> period) {
        if (quota && period && *quota > 0 && *period > 0) cores = std::min(cores, (*quota + *period - 1) / *period);
    };
    for (const fs::path& group : groupFolders(root, "cpu")) {
        const std::vector<std::string> share = words::split(readKernelFile(group / "cpu.max"), ' ');
        limit(words::integer(share.front()), words::integer(share.back()));
        limit(numberIn(group / "cpu.cfs_quota_us"), numberIn(group / "cpu.cfs_period_us"));
    }
    return static_cast<int>(std::max<std::int64_t>(cores, 1));
}

Ram usableRam(const fs::path& root) {
    const std::string system = readKernelFile(root / "proc/meminfo");
    Ram ram{field(system, "MemTotal:") * 1024, field(system, "MemAvailable:") * 1024};
    for (const fs::path& group : groupFolders(root, "memory")) {
        const auto limit = [&](const char* limitFile, const char* usageFile, const std::string& prefix) {
            const std::optional<std::int64_t> most = numberIn(group / limitFile);
            if (!most) return;
            // Usage counts cached files, which the kernel drops before it lets the group run out.
            const std::string use = readKernelFile(group / "memory.stat");
            const std::int64_t cached = field(use, prefix + "active_file") + field(use, prefix + "inactive_file");
            const std::int64_t held = std::max<std::int64_t>(numberIn(group / usageFile).value_or(0) - cached, 0);
            ram.totalBytes = std::min(ram.totalBytes, *most);
            ram.availableBytes = std::clamp<std::int64_t>(*most - held, 0, ram.availableBytes);
        };
        limit("memory.max", "memory.current", "");
        limit("memory.limit_in_bytes", "memory.usage_in_bytes", "total_");
    }
    return ram;
}

std::int64_t privateRamBytes(const fs::path& process) {
    const std::string status = readKernelFile(process / "status");
    // CUDA's pinned memory counts as shared.
    return (field(status, "RssAnon:") + field(status, "RssShmem:")) * 1024;
}

}  // namespace danlu
