#include "app/history/job_queue.h"

#include <algorithm>

#include "app/history/device_reservation.h"
#include "app/history/file_lock.h"
#include "app/jobs/submission.h"
#include "base/error.h"
#include "hardware/device_request.h"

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

bool awaitsItsModel(const fs::path& folder) {
    return !readSubmission(JobFolder(folder)).downloads.empty();
}

}  // namespace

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
    if (mayStart && !awaitsItsModel(folder) && !wouldWait(job->devices())) {
        job->launch();
    } else {
        const std::vector<JobRecord> line = waiting();
        m_history.setTicket(folder, line.empty() ? 1 : line.back().ticket + 1);
    }
    Q_EMIT submitted();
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
    std::vector<std::string> taken = takenDevices(false);
    for (const JobRecord& record : waiting()) {
        const std::shared_ptr<JobMonitor> job = m_history.open(record.folder);
        if (job->status() == JobStatus::Missing) continue;  // Its drive may come back.
        if (awaitsItsModel(record.folder) && !isActive(job->status())) continue;
        const bool mustWait = !isActive(job->status()) && anyShares(taken, job->devices());
        taken.push_back(job->devices());
        if (mustWait) continue;
        try {
            job->launch();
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

std::vector<std::string> JobQueue::devicesOf(bool includeWaiting) const {
    std::vector<fs::path> folders;
    for (const JobRecord& record : m_history.records()) {
        const bool isInLine = includeWaiting && record.ticket > 0 && record.status != JobStatus::Missing;
        if (isActive(record.status) || (isInLine && !awaitsItsModel(record.folder))) folders.push_back(record.folder);
    }
    std::vector<std::string> devices;
    devices.reserve(folders.size());
    for (const fs::path& folder : folders) devices.push_back(m_history.open(folder)->devices());
    return devices;
}

std::vector<std::string> JobQueue::takenDevices(bool includeWaiting) const {
    std::vector<std::string> devices = devicesOf(includeWaiting);
    std::ranges::move(DeviceReservation::all(), std::back_inserter(devices));
    return devices;
}

bool JobQueue::anyShares(const std::vector<std::string>& others, const std::string& devices) const {
    // Until the host has answered it counts as having none, so a job waits a moment rather than taking busy devices.
    const auto hasGpus = [this] {
        const std::optional<Machine>& machine = m_history.host().knownMachine();
        return machine && !machine->gpus.empty();
    };
    return std::ranges::any_of(others, [&](const std::string& other) { return shareDevices(other, devices, hasGpus); });
}

bool JobQueue::wouldWait(const std::string& devices) const {
    return anyShares(takenDevices(true), devices);
}

std::optional<Message> JobQueue::failureOf(const fs::path& folder) const {
    if (!m_failures.contains(folder)) return std::nullopt;
    return m_failures.at(folder);
}

bool JobQueue::hasWork() const {
    return std::ranges::any_of(m_history.records(), [](const JobRecord& record) {
        return isActive(record.status) || (record.ticket > 0 && record.status != JobStatus::Missing);
    });
}

}  // namespace danlu
