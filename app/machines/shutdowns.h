#pragma once

#include <QDeadlineTimer>

#include "app/history/file_lock.h"
#include "app/history/job_history.h"
#include "app/machines/machines.h"

namespace danlu {

/// Shuts machines down on request, once their last job has ended and all that it saved is here. Every window has one,
/// as does `danlu --queue`. It decides from the disk alone, so whichever of them is left carries the request out.
class Shutdowns : public QObject {
    Q_OBJECT

public:
    /// After a failure the machine stays on for `grace`, so that a user who is watching can mend the job.
    Shutdowns(Machines& machines, JobHistory& history, std::chrono::seconds grace = std::chrono::minutes(10),
              std::chrono::milliseconds retryPause = std::chrono::minutes(1));

    /// Asks for it once, or takes the request back. Throws Error.
    void request(ListedMachine& machine, bool isWanted);
    /// Whether a machine waits for nothing but time, a trial's end, or its own answer.
    [[nodiscard]] bool hasWork() const;
    /// Whether the job has ended and leaves a machine idle that costs money, or that was expected to shut down.
    [[nodiscard]] bool staysOnAfter(const JobMonitor& job) const;
    /// A timer calls this.
    void review();

Q_SIGNALS:
    /// The machine is still on, and it will not be tried again.
    void failed(const QString& name, const danlu::Message& reason);

private:
    struct Attempts {
        int count = 0;
        QDeadlineTimer next;
        /// It is held while the machine is being asked.
        std::unique_ptr<FileLock> lock;
    };

    /// In seconds since 1970. Nothing while it is not asked for, or a job still needs the machine.
    [[nodiscard]] std::optional<double> dueTime(const ListedMachine& machine) const;
    [[nodiscard]] bool isDue(const ListedMachine& machine) const;
    /// The same, with what other processes have done until now.
    bool isStillDue(const ListedMachine& machine);
    /// Why a request that is due is not carried out.
    [[nodiscard]] std::optional<Message> objectionTo(const ListedMachine& machine) const;
    void attempt(ListedMachine& machine);
    void conclude(ListedMachine& machine, const std::optional<Message>& failure);

    Machines& m_machines;
    JobHistory& m_history;
    std::chrono::seconds m_grace;
    std::chrono::milliseconds m_retryPause;
    std::map<QString, Attempts> m_attempts;
    QTimer m_timer;
};

}  // namespace danlu
