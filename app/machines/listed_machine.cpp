#include "app/machines/listed_machine.h"

#include <algorithm>

#include "base/error.h"
#include "hardware/report.h"

namespace danlu {
namespace {

/// Throws InputError.
ListedMachine::Hardware hardwareIn(const Json& report) {
    const auto bytesAt = [&](const char* key) {
        const Json value = report.value(key, Json());
        return value.is_number_integer() ? std::max<std::int64_t>(0, value) : 0;
    };
    return {machineFromReport(report), bytesAt("disk_free_bytes"), bytesAt("model_disk_free_bytes")};
}

/// What a plan depends on, coarsely, since the exact figures differ at every look.
Json outlineOf(const ListedMachine::Hardware& hardware, const Json& report) {
    const Machine free = hardware.machine.afterOwnJobs();
    Json outline{free.cores, free.availableRamBytes >> 31, hardware.diskFreeBytes >> 30,
                 hardware.modelDiskFreeBytes >> 30, free.gpuProblem.has_value()};
    for (const Gpu& gpu : free.gpus) outline.push_back(gpu.uuid + ' ' + std::to_string(gpu.freeBytes >> 28));
    for (const Json& gpu : report.at("gpus")) outline.push_back(gpu.value("rates", Json()));
    return outline;
}

}  // namespace

ListedMachine::ListedMachine(MachineFolder folder, MachineEntry entry, bool isAttended)
    : m_folder(std::move(folder)),
      m_entry(std::move(entry)),
      m_host(m_entry.remote),
      m_shutdown(m_folder.readShutdown()) {
    m_host.ssh().setAttended(isAttended);
    // It is queued, so that nothing is started or destroyed from inside the host.
    connect(&m_host, &RemoteHost::stateChanged, this, &ListedMachine::followState, Qt::QueuedConnection);
    connect(&m_host, &RemoteHost::machineFound, this, &ListedMachine::storeReport);
    readReport();
}

void ListedMachine::reload(const MachineEntry& entry) {
    readReport();
    const ShutdownOrder order = m_folder.readShutdown();
    if (entry == m_entry && order == m_shutdown) return;
    if (entry.remote.target != m_entry.remote.target || entry.remote.folder != m_entry.remote.folder) {
        stopSetup();
        m_releases.clear();
        m_setupFailure.reset();
        m_maySetUp = true;
    }
    m_shutdown = order;
    if (std::exchange(m_entry, entry).remote != entry.remote) m_host.reconfigure(entry.remote);
    Q_EMIT changed();
}

const ReleaseInfo* ListedMachine::findRelease(const std::string& name) const {
    const auto found = std::ranges::find(m_releases, name, &ReleaseInfo::name);
    return found == m_releases.end() ? nullptr : &*found;
}

void ListedMachine::look() {
    if (m_setupProgress) return;
    m_setupFailure.reset();
    m_maySetUp = true;
    if (state() == RemoteHost::State::Connected) return followState();
    m_host.connectNow();
}

void ListedMachine::followState() {
    if (state() == RemoteHost::State::Connected && m_host.ssh().isAttended()) {
        m_maySetUp = true;
        m_host.askMachine(this, [](const Machine& /*found*/) {});
        m_listing.ask<ModelListing>(m_host, {"models"}, [this](const EngineAnswer<ModelListing>& answer) {
            if (answer.report) m_releases = answer.report->releases;
            Q_EMIT changed();
        });
    }
    // Another version may be somebody else's, and at work, so it is replaced only on request.
    if (state() == RemoteHost::State::LacksEngine && m_host.ssh().isAttended() && m_maySetUp) setUp();
    Q_EMIT changed();
}

void ListedMachine::setUp() {
    if (m_setupProgress) return;
    m_maySetUp = false;
    m_setupFailure.reset();
    m_setupProgress.emplace();
    m_setup = std::make_unique<MachineSetup>(m_host.ssh());
    connect(m_setup.get(), &MachineSetup::progressed, this, [this](const SetupProgress& progress) {
        m_setupProgress = progress;
        Q_EMIT changed();
    });
    connect(m_setup.get(), &MachineSetup::ended, this, [this](const std::optional<Message>& problem) {
        m_setupProgress.reset();
        m_setupFailure = problem;
        if (!problem) m_host.connectNow();
        Q_EMIT changed();
    });
    m_setup->start();
    Q_EMIT changed();
}

void ListedMachine::stopSetup() {
    m_setup.reset();
    m_setupProgress.reset();
    Q_EMIT changed();
}

void ListedMachine::setShutdown(const ShutdownOrder& order) {
    m_folder.writeShutdown(order);
    m_shutdown = order;
    Q_EMIT changed();
}

void ListedMachine::storeReport() try {
    const Json& report = m_host.deviceReport();
    if (report.is_null()) return;
    const Hardware found = hardwareIn(report);
    if (outlineOf(found, report) != m_outline) writeFileAtomically(m_folder.deviceReport(), toLine(report));
    adoptReport(report);
} catch (const Error& error) {
    qWarning("A machine's report is not kept: %s", error.what());
}

void ListedMachine::readReport() try {
    std::error_code absent;
    const fs::file_time_type time = fs::last_write_time(m_folder.deviceReport(), absent);
    if (!absent && std::exchange(m_reportTime, time) != time) adoptReport(readJsonFile(m_folder.deviceReport()));
} catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the next look at the machine replaces it.
}

void ListedMachine::adoptReport(const Json& report) {
    m_hardware = hardwareIn(report);
    const Json outline = outlineOf(*m_hardware, report);
    if (std::exchange(m_outline, outline) != outline) Q_EMIT hardwareChanged();
    Q_EMIT changed();
}

}  // namespace danlu
