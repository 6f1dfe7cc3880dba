#include "app/jobs/job_monitor.h"

#include <chrono>

#include "app/jobs/job_files.h"
#include "base/error.h"
#include "protocol/stored_job.h"

namespace danlu {
namespace {

constexpr std::chrono::milliseconds kActiveInterval{250};
constexpr std::chrono::milliseconds kIdleInterval{1500};
/// Takes a few milliseconds to read.
constexpr std::int64_t kSliceBytes = 96 << 10;

}  // namespace

JobMonitor::JobMonitor(const fs::path& folder) : m_folder(folder), m_events(m_folder.events()) {
    connect(&m_timer, &QTimer::timeout, this, &JobMonitor::poll);
    m_sinceSignal.start();
    readSettings();
    poll();
}

bool JobMonitor::hasLostItsCheckpoints() const {
    return m_progress.savedStep > 0 && !hasCheckpoint(m_folder);
}

void JobMonitor::launch() {
    poll();
    if (isActive(m_status)) return;
    if (hasLostItsCheckpoints()) throw InputError("checkpoints_deleted");
    launchTraining(m_folder);
    poll();
}

void JobMonitor::amend(const Json& values) {
    JobFile job = JobFile::read(m_folder.jobFile());
    for (const auto& [key, value] : values.items()) job.set(key, value);
    storeJob(m_folder, job);
    m_progress.totalSteps = values.value("train.steps", m_progress.totalSteps);
    readSettings();
    Q_EMIT changed();
}

void JobMonitor::send(const Command& command) {
    m_folder.send(command);
    m_stopRequested = m_stopRequested || command.kind == Command::Kind::Stop;
    m_waiting.insert(command.kind);
    poll();
    Q_EMIT changed();
}

void JobMonitor::poll() {
    // Looked at before the events: an engine that is gone by now has already written its last one.
    const std::optional<Launch> launch = lastLaunch(m_folder);
    const bool engineAlive = (launch && launch->alive) || m_folder.isRunning();
    const bool hasSpoken = !launch || launch->eventBytes != sizeOfFile(m_folder.events());
    const std::int64_t offset = m_events.offset();
    bool isNews = readEvents();
    const bool behind = m_events.offset() - offset >= kSliceBytes;

    const JobStatus before = m_status;
    if (engineAlive && !hasSpoken) {
        m_progress.beginRun();
        m_status = JobStatus::Starting;
    } else if (engineAlive) {
        m_status = m_stopRequested ? JobStatus::Stopping : JobStatus::Running;
    } else {
        if (!hasSpoken && !behind && std::exchange(m_explained, launch->time) != launch->time) {
            explain(*launch);
            isNews = true;
        }
        m_stopRequested = false;
        m_status = behind ? JobStatus::Loading : statusAtRest();
    }

    std::error_code ignored;
    const bool pickedUp = !m_waiting.empty() && (!engineAlive || fs::is_empty(m_folder.commands(), ignored));
    if (pickedUp) m_waiting.clear();

    m_timer.start(behind ? std::chrono::milliseconds(0) : (engineAlive ? kActiveInterval : kIdleInterval));
    if (behind && m_sinceSignal.elapsed() < kActiveInterval.count()) isNews = false;
    if (m_status != before || isNews || pickedUp) {
        m_sinceSignal.start();
        Q_EMIT changed();
    }
}

bool JobMonitor::readEvents() {
    const std::vector<Json> events = m_events.readNew(kSliceBytes);
    bool mayHaveChanged = false;
    for (const Json& event : events) {
        m_progress.apply(event);
        // The engine rewrites job.toml before its first plan or a later rehearsal, and with new prompts before their
        // preview.
        const auto& name = event.at("event").get_ref<const std::string&>();
        mayHaveChanged = mayHaveChanged || name == "started" || name == "plan" || name == "rehearsal" ||
                         name == "preview" || name == "finished";
    }
    if (mayHaveChanged) readSettings();
    return !events.empty();
}

void JobMonitor::readSettings() {
    try {
        m_settings = JobFile::read(m_folder.jobFile()).values();
    } catch (const InputError&) {
        m_settings = Json::object();  // The events can still be shown, and a resume reports what is wrong.
    }
    if (m_progress.totalSteps == 0) m_progress.totalSteps = m_settings.value("train.steps", 0);
}

void JobMonitor::explain(const Launch& launch) {
    m_progress.beginRun();
    m_progress.outcome = JobProgress::Outcome::Failed;
    m_progress.error = Message{"engine_died"};
    for (const Json& event : EventReader(engineLog(m_folder), launch.logBytes).readNew(kSliceBytes)) {
        if (event.at("event") == "error") m_progress.apply(event);
    }
}

JobStatus JobMonitor::statusAtRest() const {
    if (std::error_code ignored; !fs::is_directory(m_folder.root(), ignored)) return JobStatus::Missing;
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
