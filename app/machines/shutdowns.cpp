#include "app/machines/shutdowns.h"

#include <QFileInfo>
#include <algorithm>

#include "app/history/device_reservation.h"
#include "base/error.h"

namespace danlu {
namespace {

constexpr int kMostShutdownAttempts = 10;
/// A request that nobody was there to carry out lapses. By now the user may be at work on that machine again.
constexpr double kShutdownLapseSeconds = 3600;

/// By this computer's clock, which the events' own times are not. 0 if there is no such file.
double timeOfChange(const fs::path& file) {
    const QFileInfo info(toQString(file));
    return info.exists() ? static_cast<double>(info.lastModified().toMSecsSinceEpoch()) / 1000 : 0;
}

double timeOfLastEvent(const JobRecord& job) {
    return timeOfChange(JobFolder(job.folder).events());
}

}  // namespace

Shutdowns::Shutdowns(Machines& machines, JobHistory& history, std::chrono::seconds grace,
                     std::chrono::milliseconds retryPause)
    : m_machines(machines), m_history(history), m_grace(grace), m_retryPause(retryPause) {
    connect(&m_timer, &QTimer::timeout, this, &Shutdowns::review);
    m_timer.start(std::chrono::seconds(1));
}

void Shutdowns::request(ListedMachine& machine, bool isWanted) {
    if (isWanted == machine.willShutDown()) return;
    if (!isWanted) return machine.setShutdown({});
    // File times lag the clock by a few milliseconds.
    double since = eventTime() - 0.1;
    for (const JobRecord& job : m_history.records()) {
        // It has ended, and is still being fetched.
        if (job.machine == machine.id() && !job.isSettled && !isActive(job.status))
            since = std::min(since, timeOfLastEvent(job));
    }
    machine.setShutdown({ShutdownOrder::State::Waiting, since});
}

std::optional<double> Shutdowns::dueTime(const ListedMachine& machine) const {
    if (!machine.willShutDown() || !DeviceReservation::all(machine.id()).empty()) return std::nullopt;
    const JobRecord* last = nullptr;
    for (const JobRecord& job : m_history.records()) {
        if (job.machine != machine.id()) continue;
        if (job.isUnderWay()) return std::nullopt;
        if (last == nullptr || timeOfLastEvent(job) > timeOfLastEvent(*last)) last = &job;
    }
    // The times are rounded to milliseconds.
    if (last == nullptr || timeOfLastEvent(*last) < machine.shutdown().time - 0.001) return std::nullopt;
    // The link's own files change for the last time when the last of the job's has arrived.
    const double arrival =
        std::max(timeOfLastEvent(*last), timeOfChange(remote::LinkFiles(JobFolder(last->folder)).root()));
    if (last->status == JobStatus::Finished) return arrival;
    if (last->status == JobStatus::Failed || last->status == JobStatus::Interrupted)
        return arrival + static_cast<double>(m_grace.count());
    return std::nullopt;  // Somebody has paused it, and is there to decide.
}

bool Shutdowns::hasWork() const {
    return std::ranges::any_of(m_machines.all(),
                               [this](const ListedMachine* each) { return dueTime(*each).has_value(); });
}

void Shutdowns::review() {
    for (ListedMachine* machine : m_machines.all()) {
        Attempts& attempts = m_attempts[machine->id()];
        if (attempts.lock) continue;
        const std::optional<double> due = dueTime(*machine);
        if (!due) attempts = {};
        if (due && *due <= eventTime() && attempts.next.hasExpired()) attempt(*machine);
    }
}

void Shutdowns::attempt(ListedMachine& machine) {
    auto lock = std::make_unique<FileLock>(machine.folder().shutdownLock());
    if (!lock->tryLock()) return;
    // Another process may have carried it out, or have queued a job, a moment ago.
    m_machines.sync();
    m_history.sync();
    m_history.refresh();
    const std::optional<double> due = dueTime(machine);
    if (!due || *due > eventTime()) return;
    if (eventTime() - *due > kShutdownLapseSeconds) return conclude(machine, Message{"shutdown_lapsed"});
    m_attempts[machine.id()].lock = std::move(lock);
    machine.host().shutDown(this, [this, &machine](const std::optional<Message>& failure) {
        Attempts& attempts = m_attempts[machine.id()];
        if (!failure || ++attempts.count >= kMostShutdownAttempts) conclude(machine, failure);
        attempts.next = QDeadlineTimer(m_retryPause);
        attempts.lock.reset();
    });
}

void Shutdowns::conclude(ListedMachine& machine, const std::optional<Message>& failure) {
    try {
        machine.setShutdown(
            {failure ? ShutdownOrder::State::Failed : ShutdownOrder::State::Done, eventTime(), failure});
    } catch (const Error& error) {
        qWarning("The end of a shutdown is not noted: %s", error.what());
    }
    if (failure) Q_EMIT failed(machine.name(), *failure);
}

}  // namespace danlu
