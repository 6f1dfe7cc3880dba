#pragma once

#include "app/history/job_queue.h"
#include "app/machines/machines.h"
#include "app/model_library.h"

namespace danlu {

/// Moves jobs between machines: it pauses one, waits until all that it saved is here, gives it to the other machine,
/// and lets it go on if it ran or waited. If the window closes before that, the job stays paused where it was.
class JobMoves : public QObject {
    Q_OBJECT

public:
    struct Order {
        /// Empty for this computer.
        QString machine;
        /// False for a machine that does not answer. The job then goes on from what is here.
        bool waits = true;
        /// Deletes its folder on the machine that it leaves.
        bool cleansUp = false;
    };

    JobMoves(Machines& machines, JobHistory& history, JobQueue& queue, ModelLibrary& library);

    /// Takes a listed job.
    void start(const fs::path& folder, const Order& order);
    /// The job stays where it is, and a failure is forgotten.
    void cancel(const fs::path& folder);
    /// Null unless it is on its way.
    [[nodiscard]] const Order* orderFor(const fs::path& folder) const;
    /// What went wrong with its last move.
    [[nodiscard]] std::optional<Message> failureOf(const fs::path& folder) const;

Q_SIGNALS:
    void changed();

private:
    struct Move {
        Order order;
        std::shared_ptr<JobMonitor> job;
        bool resumes = false;
        /// The job's status when it was last asked to pause.
        std::optional<JobStatus> askedIn;
        /// Another process may hold the job's folder for a moment.
        int refusals = 0;
    };

    void advanceAll();
    /// Returns whether it is done. Throws Error.
    bool advance(Move& move);
    void handOver(const Move& move);
    /// The releases that the job needs, and that this computer lacks.
    [[nodiscard]] std::vector<std::string> downloadsFor(const JobMonitor& job) const;

    Machines& m_machines;
    JobHistory& m_history;
    JobQueue& m_queue;
    ModelLibrary& m_library;
    std::map<fs::path, std::shared_ptr<Move>> m_moves;
    std::map<fs::path, Message> m_failures;
    QTimer m_timer;
};

}  // namespace danlu
