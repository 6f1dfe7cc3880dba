#include "app/host/diagnostics.h"

#include <QRegularExpression>
#include <QSysInfo>
#include <algorithm>
#include <array>

#include "app/jobs/job_files.h"
#include "base/installation.h"
#include "job/settings.h"
#include "protocol/event_log.h"

namespace danlu {
namespace {

constexpr std::int64_t kEndBytes = 256 << 10;

/// A library's own words are worth having, without what it quotes or what looks like a path, an address or a key.
std::string scrubbed(const std::string& detail) {
    static const QRegularExpression risky(
        R"([\x22'].*|\S*[/\\@].*|\b\d+(\.\d+){3}\b|\b([\w-]+\.){2,}[a-z]+\b|\b(hf_|ms-)\S+|[\w-]{30,})");
    return QString::fromStdString(detail).replace(risky, "…").toStdString();
}

Json withoutText(Json value, const std::string& key = {}) {
    constexpr std::array<std::string_view, 10> kHarmless{"event",         "code",    "phase",     "danlu",
                                                         "checkpointing", "offload", "precision", "base_precision",
                                                         "products",      "devices"};
    if (value.is_string()) return std::ranges::count(kHarmless, key) > 0 ? value : Json("…");
    if (!value.is_structured()) return value;
    const bool isUnexpected = value.is_object() && value.value("code", Json()) == "unexpected";
    const Json detail = isUnexpected ? value.value("arguments", Json::object()).value("detail", Json()) : Json();
    for (const auto& entry : value.items())
        entry.value() = withoutText(entry.value(), value.is_array() ? key : entry.key());
    if (detail.is_string()) value["arguments"]["detail"] = scrubbed(detail);
    return value;
}

/// The beginning has the plan, and the end the failure.
Json endsOf(const fs::path& file) {
    EventReader head(file);
    Json events = head.readNew(kEndBytes);
    for (Json& event : EventReader(file, std::max(head.offset(), sizeOfFile(file) - kEndBytes)).readNew(kEndBytes))
        events.push_back(std::move(event));
    return withoutText(events);
}

}  // namespace

std::string diagnosticsOf(const JobMonitor& job, const Machine& machine) {
    Json report{{"version", 1},
                {"danlu", programVersion()},
                {"qt", qVersion()},
                {"system", (QSysInfo::prettyProductName() + ", " + QSysInfo::kernelVersion()).toStdString()},
                {"cores", machine.cores},
                {"ram_bytes", machine.totalRamBytes},
                {"gpus", Json::array()},
                {"events", endsOf(job.folder().events())}};
    for (const Gpu& gpu : machine.gpus)
        report["gpus"].push_back({{"name", gpu.name}, {"total_bytes", gpu.totalBytes}, {"free_bytes", gpu.freeBytes}});
    if (!job.machineId().isEmpty()) report["on_another_machine"] = true;
    if (const std::optional<Message> problem = job.remote().value_or(RemoteNews()).problem)
        report["link_problem"] = problem->code;
    if (machine.gpuProblem) report["gpu_problem"] = machine.gpuProblem->code;
    if (job.progress().error) report["error"] = withoutText(*job.progress().error);
    for (const auto& [key, value] : job.settings().items()) {
        const Setting& setting = findSetting(key);
        const bool isChoice = !setting.choices.empty() || setting.kind == SettingKind::ModelChoice;
        report["settings"][key] = isChoice ? value : withoutText(value, key.substr(key.rfind('.') + 1));
    }
    if (const std::string model = job.settings().value("model.path", ""); !model.empty())
        report["model"] = fs::path(model).filename().string();
    return toLine(report);
}

}  // namespace danlu
