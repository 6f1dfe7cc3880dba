#include "app/history/job_queue.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "app/history/dataset_reservation.h"
#include "app/history/device_reservation.h"
#include "app/history/file_lock.h"
#include "app/jobs/submission.h"
#include "app/machines/listed_machine.h"
#include "base/error.h"
#include "hardware/device_request.h"
#include "job/course/time_limit.h"

namespace danlu {
namespace {

/// Nothing for a value under which no job can train. Such a job need not wait to be refused.
std::optional<DeviceRequest> realDevicesIn(const std::string& description) try {
    DeviceRequest request = parseDevices(description);
    if (request.kind == DeviceRequest::Kind::Described) return std::nullopt;
    return request;
} catch (const InputError&) {
    return std::nullopt;
}

}  // namespace

bool isHeldBack(const JobMonitor& job) {
    return !readSubmission(job.folder()).downloads.empty() || DatasetReservation::holdsBack(job.settings());
}

bool shareDevices(const std::string& first, const std::string& second, const std::function<bool()>& hasGpus) {
    using enum DeviceRequest::Kind;
    const std::optional<DeviceRequest> ours = realDevicesIn(first);
    const std::optional<DeviceRequest> theirs = realDevicesIn(second);
    if (!ours || !theirs) return false;
    const auto either = [&](DeviceRequest::Kind kind) { return ours->kind == kind || theirs->kind == kind; };
    // Waking the driver can take seconds, so it is asked only where it decides.
    if (either(Automatic)) return !either(Cpu) || !hasGpus();
    if (either(Cpu)) return !either(Numbered);
    return std::ranges::find_first_of(ours->gpuNumbers, theirs->gpuNumbers) != ours->gpuNumbers.end();
}

JobQueue::JobQueue(JobHistory& history, fs::path lockFile) : m_history(history), m_lockFile(std::move(lockFile)) {
    connect(&m_timer, &QTimer::timeout, this, &JobQueue::dispatch);
    m_timer.start(std::chrono::seconds(1));
    connect(&history, &JobHistory::dataChanged, this, [this] {
        std::erase_if(m_failures,
                      [this](const auto& entry) { return isActive(m_history.recordOf(entry.first).status); });
    });
}

void JobQueue::submit(const fs::path& folder) {
    FileLock turn(m_lockFile);
    const bool mayStart = turn.tryLock();
    m_failures.erase(folder);
    m_history.sync();
    m_history.refresh();
    const std::shared_ptr<JobMonitor> job = m_history.open(folder);
    if (isActive(job->status()) || m_history.recordOf(folder).ticket > 0) return;
    if (mayStart && !isHeldBack(*job) && !wouldWait(job->placement())) {
        launch(*job);
    } else {
        enqueue(folder);
    }
    Q_EMIT submitted();
}

void JobQueue::submitTogether(const std::vector<fs::path>& folders) {
    {
        // No other process dispatches meanwhile, unless it has already begun to.
        FileLock turn(m_lockFile);
        turn.tryLock();
        m_history.sync();
        for (const fs::path& folder : folders) enqueue(folder);
    }
    dispatch();
    Q_EMIT submitted();
}

void JobQueue::enqueue(const fs::path& folder) {
    const std::vector<JobRecord> line = waiting();
    m_history.setTicket(folder, line.empty() ? 1 : line.back().ticket + 1);
}

void JobQueue::launch(JobMonitor& job) const {
    // The share is settled only now, since nobody could tell beforehand when the job's turn would come.
    if (const double share = shareOfTime(job); share < 1 && !isActive(job.status())) {
        const double now = eventTime();
        if (const std::optional<double> deadline = TimeLimit::among(job.settings()).deadline; deadline > now)
            job.amend({{"train.finish_by", deadlineText(std::lerp(now, deadline.value(), share))}});
    }
    job.launch();
}

double JobQueue::shareOfTime(const JobMonitor& job) const {
    const Submission own = readSubmission(job.folder());
    // One that has run got its share then.
    if (own.group.empty() || job.progress().runs > 0 || !job.settings().contains("train.finish_by")) return 1;
    const double ownSeconds = std::max(1.0, own.seconds);
    double all = ownSeconds;
    const std::vector<JobRecord> line = waiting();
    for (const JobRecord& record : line | std::views::reverse) {
        if (record.folder == job.folder().root()) break;
        const Submission other = readSubmission(JobFolder(record.folder));
        if (other.group == own.group) all += other.seconds > 0 ? other.seconds : ownSeconds;
    }
    return ownSeconds / all;
}

void JobQueue::turnAway(const fs::path& folder, const Message& reason) {
    m_failures[folder] = reason;
    withdraw(folder);
    Q_EMIT launchFailed(folder, reason);
}

void JobQueue::moveUp(const fs::path& folder) {
    std::vector<JobRecord> line = waiting();
    const auto place = std::ranges::find(line, folder, &JobRecord::folder);
    if (place == line.begin() || place == line.end()) return;
    std::iter_swap(place, place - 1);
    std::int64_t ticket = 0;
    for (const JobRecord& record : line) m_history.setTicket(record.folder, ++ticket);
}

void JobQueue::dispatch() {
    FileLock turn(m_lockFile);
    if (waiting().empty() || !turn.tryLock()) return;
    m_history.sync();
    m_history.refresh();
    std::vector<Placement> taken = placementsOfJobs(false);
    for (const JobRecord& record : waiting()) {
        const std::shared_ptr<JobMonitor> job = m_history.open(record.folder);
        if (job->status() == JobStatus::Missing) continue;  // Its drive may come back.
        if (isHeldBack(*job) && !isActive(job->status())) continue;
        const bool mustWait = !isActive(job->status()) && isBlocked(taken, job->placement());
        taken.push_back(job->placement());
        if (mustWait) continue;
        try {
            launch(*job);
            withdraw(record.folder);
        } catch (const Error& error) {
            turnAway(record.folder, error.message());
        }
    }
}

std::vector<JobRecord> JobQueue::waiting() const {
    std::vector<JobRecord> line;
    std::ranges::copy_if(m_history.records(), std::back_inserter(line),
                         [](const JobRecord& record) { return record.ticket > 0; });
    std::ranges::sort(line, {}, [](const JobRecord& record) { return std::pair(record.ticket, record.created); });
    return line;
}

std::vector<Placement> JobQueue::placementsOfJobs(bool includeWaiting) const {
    std::vector<fs::path> folders;
    for (const JobRecord& record : m_history.records()) {
        const bool isInLine = includeWaiting && record.ticket > 0 && record.status != JobStatus::Missing;
        if (isActive(record.status) || isInLine) folders.push_back(record.folder);
    }
    std::vector<Placement> placements;
    placements.reserve(folders.size());
    for (const fs::path& folder : folders) {
        const std::shared_ptr<JobMonitor> job = m_history.open(folder);
        if (isActive(job->status()) || !isHeldBack(*job)) placements.push_back(job->placement());
    }
    return placements;
}

bool JobQueue::isBlocked(std::vector<Placement> taken, const Placement& placement) const {
    std::ranges::transform(DeviceReservation::all(placement.machine), std::back_inserter(taken),
                           [&](const std::string& devices) { return Placement{devices, placement.machine}; });
    return anyShares(taken, placement);
}

bool JobQueue::hasGpus(const QString& machine) const {
    // Until a machine has answered it counts as having none, so a job waits a moment rather than taking busy devices.
    if (machine.isEmpty()) return !m_history.host().knownMachine().value_or(Machine()).gpus.empty();
    const ListedMachine* listed = m_history.machine(machine);
    return listed != nullptr && !listed->hardware().value_or(ListedMachine::Hardware()).machine.gpus.empty();
}

bool JobQueue::anyShares(const std::vector<Placement>& others, const Placement& placement) const {
    return std::ranges::any_of(others, [&](const Placement& other) {
        return other.machine == placement.machine &&
               shareDevices(other.devices, placement.devices, [&] { return hasGpus(placement.machine); });
    });
}

bool JobQueue::wouldWait(const Placement& placement) const {
    return isBlocked(placementsOfJobs(true), placement);
}

std::optional<Message> JobQueue::failureOf(const fs::path& folder) const {
    if (!m_failures.contains(folder)) return std::nullopt;
    return m_failures.at(folder);
}

bool JobQueue::hasWork() const {
    return std::ranges::any_of(m_history.records(), [](const JobRecord& record) {
        return record.isUnderWay() && record.status != JobStatus::Missing;
    });
}

}  // namespace danlu
