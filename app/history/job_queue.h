#pragma once

#include "app/history/job_history.h"

namespace danlu {

/// Whether two values of `parallel.devices` need the same device. As in the engine, "auto" is every GPU, or the CPU
/// where there is none.
bool shareDevices(const std::string& first, const std::string& second, const std::function<bool()>& hasGpus);

/// Whether a job waits for its model's download or its dataset's preparation. The queue lets others pass it.
bool isHeldBack(const JobMonitor& job);

/// Starts each queued job once no running job, and no job ahead of it, needs one of its devices on its machine.
/// Every window runs one, as does `danlu --queue`; they take turns under a lock.
class JobQueue : public QObject {
    Q_OBJECT

public:
    JobQueue(JobHistory& history, fs::path lockFile);

    /// Starts a listed job now, or else queues it, as it does one that is held back. Throws Error.
    void submit(const fs::path& folder);
    /// Queues all the jobs of a sweep before it starts any, so that the first leaves time for the others.
    void submitTogether(const std::vector<fs::path>& folders);
    void withdraw(const fs::path& folder) { m_history.setTicket(folder, 0); }
    /// Takes a job that cannot start out of the queue, and says why.
    void turnAway(const fs::path& folder, const Message& reason);
    void moveUp(const fs::path& folder);
    /// A timer calls this.
    void dispatch();

    /// First in line first.
    [[nodiscard]] std::vector<JobRecord> waiting() const;
    [[nodiscard]] bool wouldWait(const Placement& placement) const;
    /// Whether it has a device in common with any of `others`.
    [[nodiscard]] bool anyShares(const std::vector<Placement>& others, const Placement& placement) const;
    /// Why a job left this queue without starting, until it is submitted again or runs.
    [[nodiscard]] std::optional<Message> failureOf(const fs::path& folder) const;
    /// Of the time up to its deadline, what a job may take. One of a sweep shares it with those that wait behind it, in
    /// proportion to their forecasts, so that all are shortened alike.
    [[nodiscard]] double shareOfTime(const JobMonitor& job) const;
    /// Whether any job runs, waits, or is still being fetched.
    [[nodiscard]] bool hasWork() const;

Q_SIGNALS:
    void submitted();
    /// The job has left the queue.
    void launchFailed(const danlu::fs::path& folder, const danlu::Message& error);

private:
    void enqueue(const fs::path& folder);
    /// Throws Error.
    void launch(JobMonitor& job) const;
    [[nodiscard]] std::vector<Placement> placementsOfJobs(bool includeWaiting) const;
    /// Whether one of `taken`, or a reservation, needs one of its devices.
    [[nodiscard]] bool isBlocked(std::vector<Placement> taken, const Placement& placement) const;
    [[nodiscard]] bool hasGpus(const QString& machine) const;

    JobHistory& m_history;
    fs::path m_lockFile;
    std::map<fs::path, Message> m_failures;
    QTimer m_timer;
};

}  // namespace danlu
