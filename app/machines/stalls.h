#pragma once

#include <QDeadlineTimer>
#include <QTimer>
#include <map>

#include "app/history/job_history.h"

namespace danlu {

/// Finds the machines from which a job's files cannot come. Such a machine is never shut down, and may wait for nothing
/// but a password, so the user has to hear of it even while no window is open.
class Stalls : public QObject {
    Q_OBJECT

public:
    explicit Stalls(JobHistory& history, std::chrono::milliseconds patience = std::chrono::minutes(10));

    /// A timer calls this.
    void review();

Q_SIGNALS:
    /// The problem has lasted for `patience`. It is told once, unless it ends and comes back.
    void found(const QString& name, const danlu::Message& problem);

private:
    JobHistory& m_history;
    std::chrono::milliseconds m_patience;
    /// When to tell of each machine that has a problem, by its id; never, once that is done.
    std::map<QString, QDeadlineTimer> m_deadlines;
    QTimer m_timer;
};

}  // namespace danlu
