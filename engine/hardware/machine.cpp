#include "hardware/machine.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "base/words.h"
#include "hardware/nvml.h"
#include "hardware/system_limits.h"

namespace danlu {
namespace {

using Cards = std::vector<DriverReport::Card>;

// Under WSL2, Windows supplies the driver in this folder and the cards do not show on the PCI bus.
constexpr std::string_view kWslDriverFolder = "usr/lib/wsl/lib";
constexpr std::string_view kNvmlName = "libnvidia-ml.so.1";

bool exists(const fs::path& root, const fs::path& file) {
    std::error_code ignored;
    return fs::exists(root / file, ignored);
}

bool hasNvidiaCard(const fs::path& root) {
    if (exists(root / kWslDriverFolder, "libcuda.so.1")) return true;
    std::error_code ignored;
    return std::ranges::any_of(fs::directory_iterator(root / "sys/bus/pci/devices", ignored),
                               [](const fs::path& device) {
                                   // Class 03 is display controllers; NVIDIA also makes sound and bridge chips.
                                   return readKernelFile(device / "vendor") == "0x10de" &&
                                          readKernelFile(device / "class").starts_with("0x03");
                               });
}

/// The usual ways to say "no GPU"; the last is Slurm's.
bool hidesAll(std::string_view visible) {
    return visible.empty() || visible.starts_with('-') || visible == "NoDevFiles";
}

/// An entry of CUDA_VISIBLE_DEVICES is a number, or enough of a UUID to tell one card from the others.
std::optional<std::size_t> findCard(const std::string& entry, const Cards& cards) {
    std::optional<std::size_t> found;
    for (std::size_t index = 0; index < cards.size(); ++index) {
        const bool byUuid = entry.starts_with("GPU-") && cards[index].gpu.uuid.starts_with(entry);
        if (!byUuid && words::integer(entry) != static_cast<std::int64_t>(index)) continue;
        if (found) return std::nullopt;
        found = index;
    }
    return found;
}

/// As in CUDA, the list ends at the first entry that names no card, and naming one twice empties it.
Cards visibleCards(const Cards& cards, std::string_view visible) {
    Cards kept;
    std::vector<bool> named(cards.size());
    for (const std::string& entry : words::split(visible, ',')) {
        const std::optional<std::size_t> index = findCard(entry, cards);
        if (!index) break;
        if (named[*index]) return {};
        named[*index] = true;
        kept.push_back(cards[*index]);
    }
    return kept;
}

void detectGpus(Machine& machine, const fs::path& root, const fs::path& nvmlLibrary) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible != nullptr && hidesAll(visible)) return;

    const DriverReport driver = askDriver(nvmlLibrary);
    if (driver.cards.empty() && !hasNvidiaCard(root)) return;
    if (driver.problem || driver.cards.empty()) {
        machine.gpuProblem = driver.problem.value_or(Message{"gpu_driver_missing"});
        return;
    }
    const Cards cards = visible == nullptr ? driver.cards : visibleCards(driver.cards, visible);
    if (cards.empty()) machine.gpuProblem = Message{"gpu_none_visible", {{"value", visible}}};
    std::set<fs::path> ownJobs;
    for (int index = 0; const auto& [gpu, problem, users] : cards) {
        if (problem) {
            machine.gpuProblem = problem;
        } else {
            machine.gpus.emplace_back(gpu).index = index;
            for (const auto& [id, bytes] : users) {
                const fs::path process = root / "proc" / std::to_string(id);
                if (readKernelFile(process / "comm") != "danlu-cli") continue;
                machine.gpus.back().ownBytes += bytes;
                ownJobs.insert(process);
            }
        }
        ++index;
    }
    for (const fs::path& process : ownJobs) machine.ownRamBytes += privateRamBytes(process);
}

}  // namespace

Machine Machine::afterOwnJobs() const {
    Machine later = *this;
    for (Gpu& gpu : later.gpus)
        gpu.freeBytes = std::min(gpu.totalBytes, gpu.freeBytes + std::exchange(gpu.ownBytes, 0));
    later.availableRamBytes = std::min(totalRamBytes, availableRamBytes + std::exchange(later.ownRamBytes, 0));
    return later;
}

Machine detectMachine() {
    const fs::path root = "/";
    const fs::path wslNvml = root / kWslDriverFolder / kNvmlName;
    // A Linux driver installed inside WSL2 by mistake must not hide the one that works.
    return detectMachine(root, exists(root, wslNvml) ? wslNvml : fs::path(kNvmlName));
}

Machine detectMachine(const fs::path& root, const fs::path& nvmlLibrary) {
    const Ram ram = usableRam(root);
    Machine machine{
        .cores = usableCores(root), .totalRamBytes = ram.totalBytes, .availableRamBytes = ram.availableBytes};
    detectGpus(machine, root, nvmlLibrary);
    return machine;
}

std::int64_t freeDiskBytes(const fs::path& path) {
    std::error_code error;
    for (fs::path folder = fs::current_path() / path;; folder = folder.parent_path()) {
        const fs::space_info space = fs::space(folder, error);
        if (!error) return static_cast<std::int64_t>(space.available);
        if (folder == folder.root_path()) return 0;
    }
}

}  // namespace danlu
