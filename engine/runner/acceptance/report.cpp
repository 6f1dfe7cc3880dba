#include "runner/acceptance/report.h"

#include <torch/version.h>
#include <unistd.h>

#include <regex>

#include "base/error.h"
#include "base/installation.h"
#include "hardware/report.h"

namespace danlu::acceptance {
namespace {

/// Its value is the format's version.
constexpr const char* kReportMark = "danlu_selftest";

void requireReplaceable(const fs::path& file) {
    constexpr std::int64_t kLongestReport = 4 << 20;
    if (!fs::exists(fs::symlink_status(file))) return;
    if (fs::is_regular_file(file) && fs::file_size(file) <= kLongestReport &&
        Json::parse(readFile(file), nullptr, /*allow_exceptions=*/false).contains(kReportMark)) {
        return;
    }
    throw InputError("selftest.report_taken", {{"path", file.string()}});
}

std::string anonymous(std::string text) {
    std::array<char, 256> host{};
    ::gethostname(host.data(), host.size() - 1);
    const char* home = std::getenv("HOME");
    // These may hold spaces, at which the pattern for paths stops.
    for (const std::string& known : {programFolder().string(), std::string(home != nullptr ? home : "")}) {
        for (std::size_t at = 0; known.size() > 1 && (at = text.find(known, at)) != std::string::npos; at += 2) {
            text.replace(at, known.size(), "/_");
        }
    }
    static const std::regex folders(R"((^|[^\w/])/([^\s/]+/)+)");
    static const std::regex identifiers(R"(\b\d{1,3}(\.\d{1,3}){3}\b|\b(GPU|MIG)-[0-9a-f-]{36})");
    const std::regex ownName("\\b" + std::regex_replace(host.data(), std::regex(R"(\W)"), ".") + "\\b");
    text = std::regex_replace(std::regex_replace(text, folders, "$1…/"), identifiers, "…");
    return host.front() == '\0' ? text : std::regex_replace(text, ownName, "…");
}

}  // namespace

Json withoutPrivateData(Json value) {
    if (value.is_string()) return anonymous(value);
    if (!value.is_structured()) return value;
    for (Json& each : value) each = withoutPrivateData(std::move(each));
    return value;
}

Report::Report(fs::path file, const Testbed& testbed, std::size_t total) : m_file(std::move(file)) {
    requireReplaceable(m_file);
    Json machine = machineReport(testbed.machine);
    for (Json& gpu : machine.at("gpus")) gpu.erase("uuid");
    machine["gpu_problem"] = withoutPrivateData(machine.at("gpu_problem"));
    const auto& cuda = at::detail::getCUDAHooks();
    m_json = {{kReportMark, 1},
              {"versions",
               {{"danlu", programVersion()},
                {"libtorch", TORCH_VERSION},
                {"cuda", cuda.versionCUDART()},
                {"cudnn", cuda.versionCuDNN()}}},
              {"machine", machine},
              {"on_gpus", testbed.hasGpus()},
              {"short", testbed.isShort},
              {"total", total},
              {"passed", false},
              {"checks", Json::array()}};
    makeFolder(fs::absolute(m_file).parent_path());
    write();
}

const Json& Report::add(const Json& result) {
    Json& checks = m_json.at("checks");
    checks.push_back(result);
    // All else in a result is Danlu's own words and numbers.
    for (const char* key : {"error", "warnings"}) {
        if (result.contains(key)) checks.back()[key] = withoutPrivateData(result.at(key));
    }
    const bool allPassed = std::ranges::all_of(checks, [](const Json& check) { return check.at("passed") == true; });
    m_json["passed"] = allPassed && checks.size() == m_json.at("total");
    write();
    return m_json.at("checks").back();
}

void Report::write() const {
    writeFileAtomically(m_file, m_json.dump(1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n");
}

}  // namespace danlu::acceptance
