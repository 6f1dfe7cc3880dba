#include "app/jobs/job_monitor.h"

#include "app/draft/setting_text.h"
#include "app/jobs/job_files.h"
#include "app/machines/machines.h"
#include "app/media.h"
#include "base/error.h"

#include <QTimer>
#include <algorithm>

namespace danlu {
namespace {

/// A job whose record cannot be read is like one whose machine is gone: it can be looked at, and moved.
remote::JobRecord machineRecordOf(const JobFolder& folder) try {
    return remote::recordOf(folder).value_or(remote::JobRecord());
} catch (const InputError&) {
    return {.machine = "?", .machineName = "?"};
}

}  // namespace

JobMonitor::JobMonitor(EngineHost& home, const fs::path& folder, const Machines* machines)
    : m_home(home), m_machines(machines), m_folder(folder), m_progress{.root = folder} {
    m_sinceSignal.start();
    poll();
}

void JobMonitor::poll() {
    if (!followMachine()) m_link->refresh();
}

bool JobMonitor::followMachine() {
    // A folder on a disk that is unplugged has not come home.
    if (m_link && !m_machineId.isEmpty() && !holdsJob(m_folder.root())) return false;
    const remote::JobRecord record = machineRecordOf(m_folder);
    const QString id = QString::fromStdString(record.machine);
    ListedMachine* machine = m_machines != nullptr ? m_machines->find(id) : nullptr;
    if (m_link && machine == m_machine && id == m_machineId && record.folder == m_folderThere) return false;

    m_machine = machine;
    m_machineId = id;
    m_recordedName = QString::fromStdString(record.machineName);
    m_folderThere = record.folder;
    m_eventsTold = 0;
    if (m_link) QTimer::singleShot(0, this, [this] { m_formerLink.reset(); });
    m_formerLink = std::exchange(m_link, host().follow(m_folder, [this, number = ++m_linkNumber](const JobNews& news) {
        if (number == m_linkNumber) receive(news);
    }));
    m_link->refresh();
    Q_EMIT changed();
    return true;
}

EngineHost& JobMonitor::host() const {
    return m_machine != nullptr ? m_machine->host() : m_home;
}

QString JobMonitor::machineName() const {
    return m_machine != nullptr ? m_machine->name() : m_recordedName;
}

Placement JobMonitor::sidePlacement() const {
    const bool fallsBack = hasLostItsMachine() || (m_machine != nullptr && m_machine->isOutOfReach());
    return fallsBack ? Placement{"auto"} : placement();
}

std::optional<TrainablePart> JobMonitor::trainedPart() const {
    if (m_progress.part || m_progress.runs == 0) return m_progress.part;
    return partOfReleasedRun(m_settings.value("train.part", ""));
}

bool JobMonitor::mayPredictTokens() const {
    // The first of two networks may have, although the second does not.
    if (!m_progress.accuracy.empty()) return true;
    const std::optional<TrainablePart> part = trainedPart();
    return !part || part->predictsTokens;
}

Medium JobMonitor::medium() const {
    return m_progress.medium ? *m_progress.medium : mediumOfJob(m_settings);
}

bool JobMonitor::hasLostItsCheckpoints() const {
    // The last one may be on its way, or have stayed on the job's machine because this disk is full.
    const bool isElsewhere =
        !isSettled() || (m_machine != nullptr &&
                         std::ranges::count(m_progress.warnings, "remote.state_left_there", &Message::code) > 0);
    return m_progress.savedStep > 0 && !isElsewhere && !hasCheckpoint(m_folder);
}

void JobMonitor::launch() {
    poll();
    if (isActive(m_status)) return;
    if (hasLostItsMachine()) throw InputError("machine_removed", {{"name", machineName().toStdString()}});
    if (hasLostItsCheckpoints()) throw InputError("checkpoints_deleted");
    m_link->launch();
}

void JobMonitor::send(const Command& command) {
    m_link->send(command);
    m_stopRequested = m_stopRequested || command.kind == Command::Kind::Stop;
    m_waiting.insert(command.kind);
    poll();
    Q_EMIT changed();
}

void JobMonitor::amend(const Json& values) {
    m_link->amend(values);
    if (const Json steps = values.value("train.steps", Json()); steps.is_number()) m_progress.totalSteps = steps;
    Q_EMIT changed();
}

void JobMonitor::changePrompts(const QString& lines) {
    const Setting& prompts = findSetting("preview.prompts");
    JobFile typed;
    setFromText(typed, prompts, lines, {});
    isActive(m_status) ? send({Command::Kind::Prompts, typed.at(prompts.key)}) : amend(typed.values());
}

void JobMonitor::receive(const JobNews& news) {
    for (const TimedEvent& event : news.events) {
        if (++m_eventsTold > m_eventsApplied) m_progress.apply(event);
    }
    m_eventsApplied = std::max(m_eventsApplied, m_eventsTold);
    const bool linkChanged = std::exchange(m_remote, news.remote) != news.remote;
    if (news.settings) {
        m_settings = *news.settings;
        if (m_progress.totalSteps == 0) m_progress.totalSteps = m_settings.value("train.steps", 0);
    }
    if (news.engine == JobNews::Engine::Starting || news.launchFailure) m_progress.beginRun();
    if (news.launchFailure) m_progress.apply({RunFailed{*news.launchFailure}});
    if (news.remote && news.remote->isPausing) m_stopRequested = true;
    if (news.engine == JobNews::Engine::Absent) m_stopRequested = false;

    const bool pickedUp = !m_waiting.empty() && !news.commandsWait;
    if (pickedUp) m_waiting.clear();
    // Drawing after each slice of a long log would take longer than reading it.
    constexpr int kShortestPauseMs = 250;
    const bool isNews = (!news.events.empty() || news.settings || news.launchFailure) &&
                        (!news.isBehind || m_sinceSignal.elapsed() >= kShortestPauseMs);
    const JobStatus status = statusAfter(news);
    if (std::exchange(m_status, status) != status || isNews || pickedUp || linkChanged) {
        m_sinceSignal.start();
        Q_EMIT changed();
    }
}

JobStatus JobMonitor::statusAfter(const JobNews& news) const {
    if (news.engine == JobNews::Engine::Starting) return JobStatus::Starting;
    if (news.engine == JobNews::Engine::Running) return m_stopRequested ? JobStatus::Stopping : JobStatus::Running;
    if (news.isBehind) return JobStatus::Loading;
    if (!news.folderExists) return JobStatus::Missing;
    switch (m_progress.outcome) {
        case JobProgress::Outcome::Stopped:
            return JobStatus::Stopped;
        case JobProgress::Outcome::Failed:
            return JobStatus::Failed;
        case JobProgress::Outcome::Finished:
            return JobStatus::Finished;
        case JobProgress::Outcome::None:
            break;
    }
    return m_progress.runs == 0 ? JobStatus::NotStarted : JobStatus::Interrupted;
}

}  // namespace danlu
