#include "app/host/computer_check.h"

#include <QFile>
#include <algorithm>

#include "app/format.h"
#include "app/machines/listed_machine.h"
#include "app/preferences/preferences.h"
#include "base/error.h"

namespace danlu {

fs::path CheckReport::file() {
    return dataFolder() / "selftest.json";
}

CheckReport CheckReport::read(const fs::path& from) try {
    const Json stored = readJsonFile(from);
    CheckReport report{.total = stored.at("total")};
    for (const Json& gpu : stored.at("machine").at("gpus")) report.gpuNames.push_back(gpu.at("name"));
    for (const Json& check : stored.at("checks")) {
        auto kind = std::ranges::find_if(report.kinds,
                                         [&](const auto& each) { return check.at("kind") == each.first.c_str(); });
        if (kind == report.kinds.end()) kind = report.kinds.emplace(kind, check.at("kind"), Count());
        const bool passed = check.at("passed");
        ++(passed ? kind->second.passed : kind->second.failed);
        if (passed) continue;
        report.failures.emplace_back(check.at("name"), std::nullopt);
        if (check.contains("error")) report.failures.back().second = check.at("error").get<Message>();
    }
    return report;
} catch (const InputError&) {
    return {};
} catch (const Json::exception&) {
    return {};
}

int CheckReport::done() const {
    int count = 0;
    for (const auto& kind : kinds) count += kind.second.passed + kind.second.failed;
    return count;
}

bool CheckReport::covers(const Machine& machine) const {
    return isComplete() && std::ranges::equal(gpuNames, machine.gpus, {}, {}, &Gpu::name);
}

ComputerCheck::ComputerCheck(EngineHost& host) : m_host(host) {
    m_poll.setInterval(std::chrono::milliseconds(500));
    connect(&m_poll, &QTimer::timeout, this, [this] { Q_EMIT progressed(CheckReport::read()); });
}

ComputerCheck::ComputerCheck(ListedMachine& machine)
    : m_host(machine.host()), m_machine(machine.id()), m_file(machine.folder().checkReport()) {}

void ComputerCheck::start() {
    // An earlier report would be taken for this run's progress.
    QFile::remove(toQString(m_file));
    m_devices = std::make_unique<DeviceReservation>("auto", m_machine);
    EngineCall call{.command = "selftest", .arguments = {"--full"}, .needsTimeToStop = true};
    if (m_machine.isEmpty()) {
        call.arguments << "--report" << toQString(m_file);
        m_poll.start();
    }
    m_process = m_host.start(call, {.ended = [this](const EngineAnswer<Json>& answer) { finish(answer); }});
}

void ComputerCheck::finish(const EngineAnswer<Json>& answer) {
    m_poll.stop();
    m_devices.reset();
    std::optional<Message> error = answer.error;
    if (std::optional<Json> printed = answer.report; printed && !m_machine.isEmpty()) {
        printed->erase("report");  // Its path there has the user's name.
        try {
            writeFileAtomically(m_file, toLine(*printed));
        } catch (const Error& failure) {
            error = failure.message();
        }
    }
    const CheckReport report = CheckReport::read(m_file);
    Q_EMIT progressed(report);
    Q_EMIT ended(report.isComplete() ? std::nullopt : error);
}

}  // namespace danlu
