#include "app/machines/shutdowns.h"

#include <QFileInfo>
#include <algorithm>

#include "app/history/device_reservation.h"
#include "base/error.h"
#include "remote/mirror/journal.h"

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

bool hasEndedSince(const JobRecord& job, const ShutdownOrder& order) {
    // The times are rounded to milliseconds.
    return timeOfLastEvent(job) >= order.time - 0.001;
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
    if (!machine.willShutDown()) return std::nullopt;
    const JobRecord* last = nullptr;
    for (const JobRecord& job : m_history.records()) {
        if (job.machine != machine.id()) continue;
        // A record says that it is settled until all of its events have been read.
        if (job.isUnderWay() || !remote::isSettled(JobFolder(job.folder))) return std::nullopt;
        if (last == nullptr || timeOfLastEvent(job) > timeOfLastEvent(*last)) last = &job;
    }
    if (last == nullptr || !hasEndedSince(*last, machine.shutdown())) return std::nullopt;
    // The link's own files change for the last time when the last of the job's has arrived.
    const double arrival =
        std::max(timeOfLastEvent(*last), timeOfChange(remote::LinkFiles(JobFolder(last->folder)).root()));
    if (last->status == JobStatus::Finished) return arrival;
    if (last->status == JobStatus::Failed || last->status == JobStatus::Interrupted)
        return arrival + static_cast<double>(m_grace.count());
    return std::nullopt;  // Somebody has paused it, and is there to decide.
}

bool Shutdowns::isDue(const ListedMachine& machine) const {
    const std::optional<double> due = dueTime(machine);
    return due && *due <= eventTime() && DeviceReservation::all(machine.id()).empty();
}

bool Shutdowns::isStillDue(const ListedMachine& machine) {
    m_machines.sync();
    m_history.sync();
    m_history.refresh();
    return isDue(machine);
}

std::optional<Message> Shutdowns::objectionTo(const ListedMachine& machine) const {
    if (eventTime() - dueTime(machine).value_or(eventTime()) > kShutdownLapseSeconds) return Message{"shutdown_lapsed"};
    for (const JobRecord& job : m_history.records()) {
        if (job.machine == machine.id() && hasEndedSince(job, machine.shutdown()) &&
            remote::lacksItsResult(JobFolder(job.folder))) {
            return Message{"shutdown_lacks_result", {{"name", job.title().toStdString()}}};
        }
    }
    return std::nullopt;
}

bool Shutdowns::staysOnAfter(const JobMonitor& job) const {
    const ListedMachine* machine = job.machine();
    const auto needsIt = [machine](const JobRecord& other) {
        return other.machine == machine->id() && (isActive(other.status) || other.ticket > 0);
    };
    if (machine == nullptr || std::ranges::any_of(m_history.records(), needsIt)) return false;
    if (machine->willShutDown()) return job.status() == JobStatus::Stopped && !dueTime(*machine);
    const bool wasShutDown = machine->shutdown().state == ShutdownOrder::State::Done &&
                             machine->shutdown().time >= timeOfChange(job.folder().events());
    return machine->entry().pricePerHour > 0 && !wasShutDown;
}

bool Shutdowns::hasWork() const {
    return std::ranges::any_of(m_machines.all(),
                               [this](const ListedMachine* each) { return dueTime(*each).has_value(); });
}

void Shutdowns::review() {
    for (ListedMachine* machine : m_machines.all()) {
        Attempts& attempts = m_attempts[machine->id()];
        if (attempts.lock) continue;
        if (!isDue(*machine)) {
            attempts = {};
        } else if (attempts.next.hasExpired()) {
            attempt(*machine);
        }
    }
}

void Shutdowns::attempt(ListedMachine& machine) {
    auto lock = std::make_unique<FileLock>(machine.folder().shutdownLock());
    if (!lock->tryLock() || !isStillDue(machine)) return;
    if (const std::optional<Message> objection = objectionTo(machine)) return conclude(machine, objection);
    m_attempts[machine.id()].lock = std::move(lock);
    const auto answered = [this, &machine](const std::optional<Message>& failure) {
        Attempts& attempts = m_attempts[machine.id()];
        if (!failure || (isDue(machine) && ++attempts.count >= kMostShutdownAttempts)) conclude(machine, failure);
        attempts.next = QDeadlineTimer(m_retryPause);
        attempts.lock.reset();
    };
    machine.host().shutDown(this, answered, [this, &machine] { return isStillDue(machine); });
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
