#include "hardware/report.h"

#include "base/error.h"

namespace danlu {
namespace {

constexpr std::int64_t kMostReportedGpus = 64;
/// Sums and percentages of sizes then stay within 64 bits.
constexpr std::int64_t kMostReportedBytes = std::int64_t{1} << 50;

InputError invalidReport(const char* key) {
    return InputError("machine_report_invalid", {{"key", key}});
}

/// An absent key counts as 0.
std::int64_t reportedNumber(const Json& object, const char* key, std::int64_t most, std::int64_t least = 0) {
    const Json value = object.value(key, Json(0));
    if (!value.is_number_integer() || value < least || value > most) throw invalidReport(key);
    return value;
}

std::string reportedName(const Json& object, const char* key) {
    constexpr std::size_t kLongestName = 200;
    const Json value = object.value(key, Json());
    if (!value.is_string() || value.get_ref<const std::string&>().size() > kLongestName) throw invalidReport(key);
    return value;
}

Gpu reportedGpu(const Json& entry) {
    if (!entry.is_object()) throw invalidReport("gpus");
    Gpu gpu{.index = static_cast<int>(reportedNumber(entry, "index", kMostReportedGpus)),
            .uuid = reportedName(entry, "uuid"),
            .name = reportedName(entry, "name"),
            .totalBytes = reportedNumber(entry, "total_bytes", kMostReportedBytes, 1),
            .freeBytes = reportedNumber(entry, "free_bytes", kMostReportedBytes),
            .computeCapability = static_cast<int>(reportedNumber(entry, "compute_capability", 1000)),
            .ownBytes = reportedNumber(entry, "own_bytes", kMostReportedBytes)};
    if (entry.contains("busy_percent")) gpu.busyPercent = reportedNumber(entry, "busy_percent", 100);
    if (entry.contains("celsius")) gpu.celsius = reportedNumber(entry, "celsius", 1000);
    return gpu;
}

}  // namespace

Json machineReport(const Machine& machine) {
    Json gpus = Json::array();
    for (const Gpu& gpu : machine.gpus) {
        gpus.push_back({{"index", gpu.index},
                        {"uuid", gpu.uuid},
                        {"name", gpu.name},
                        {"total_bytes", gpu.totalBytes},
                        {"free_bytes", gpu.freeBytes},
                        {"own_bytes", gpu.ownBytes},
                        {"compute_capability", gpu.computeCapability}});
        if (gpu.busyPercent) gpus.back()["busy_percent"] = *gpu.busyPercent;
        if (gpu.celsius) gpus.back()["celsius"] = *gpu.celsius;
    }
    return {{"gpus", gpus},
            {"cores", machine.cores},
            {"ram_bytes", machine.totalRamBytes},
            {"available_ram_bytes", machine.availableRamBytes},
            {"own_ram_bytes", machine.ownRamBytes},
            {"gpu_problem", machine.gpuProblem ? Json(*machine.gpuProblem) : Json()}};
}

Machine machineFromReport(const Json& report) {
    const Json gpus = report.is_object() ? report.value("gpus", Json()) : Json();
    if (!gpus.is_array() || std::ssize(gpus) > kMostReportedGpus) throw invalidReport("gpus");
    Machine machine{.cores = static_cast<int>(reportedNumber(report, "cores", 1 << 16, 1)),
                    .totalRamBytes = reportedNumber(report, "ram_bytes", kMostReportedBytes, 1),
                    .availableRamBytes = reportedNumber(report, "available_ram_bytes", kMostReportedBytes),
                    .ownRamBytes = reportedNumber(report, "own_ram_bytes", kMostReportedBytes)};
    for (const Json& entry : gpus) machine.gpus.push_back(reportedGpu(entry));
    if (const Json problem = report.value("gpu_problem", Json()); !problem.is_null()) {
        if (!problem.is_object() || !problem.value("code", Json()).is_string()) throw invalidReport("gpu_problem");
        machine.gpuProblem = problem.get<Message>();
    }
    return machine;
}

}  // namespace danlu
