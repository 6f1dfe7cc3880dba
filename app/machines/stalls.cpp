#include "app/machines/stalls.h"

#include <vector>

namespace danlu {

Stalls::Stalls(JobHistory& history, std::chrono::milliseconds patience) : m_history(history), m_patience(patience) {
    connect(&m_timer, &QTimer::timeout, this, &Stalls::review);
    m_timer.start(std::chrono::seconds(5));
}

void Stalls::review() {
    std::map<QString, QDeadlineTimer> deadlines;
    // It goes through a copy, since opening a job may change the records.
    for (const JobRecord& job : std::vector(m_history.records())) {
        if (job.isSettled || deadlines.contains(job.machine)) continue;
        const std::optional<Message> problem = m_history.open(job.folder)->remote().value_or(RemoteNews()).problem;
        if (!problem) continue;
        QDeadlineTimer& deadline = deadlines[job.machine];
        deadline = m_deadlines.contains(job.machine) ? m_deadlines.at(job.machine) : QDeadlineTimer(m_patience);
        if (!deadline.hasExpired()) continue;
        deadline = QDeadlineTimer::Forever;
        Q_EMIT found(m_history.machineNameOf(job), *problem);
    }
    m_deadlines = std::move(deadlines);
}

}  // namespace danlu
