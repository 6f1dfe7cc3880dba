#pragma once

#include <QTimer>

#include "app/host/engine_query.h"
#include "protocol/plan_report.h"

namespace danlu {

/// The planner's answer for a job that keeps changing. A late answer never replaces a newer one.
class LivePlan : public QObject {
    Q_OBJECT

public:
    explicit LivePlan(EngineHost& host);

    /// Withdraws the last question and, after a pause, asks about this job, unless it `isRefused` or has no model.
    void follow(const JobFile& job, bool isRefused);
    /// As planCall takes it. It holds from the next `follow` on.
    void planFor(const fs::path& deviceReport);

    [[nodiscard]] bool isWaiting() const { return m_isWaiting; }
    /// While waiting, this is the answer for the settings as they were before, if the model and the dataset were the
    /// same.
    [[nodiscard]] const std::optional<PlanReport>& report() const { return m_answer.report; }
    [[nodiscard]] const std::optional<Message>& error() const { return m_answer.error; }
    /// Whether the job as it is now has a plan that fits.
    [[nodiscard]] bool fits() const { return !m_isWaiting && !error() && report() && report()->chosen.fits; }

Q_SIGNALS:
    void changed();

private:
    void ask();

    EngineHost& m_host;
    JobFile m_job;
    fs::path m_deviceReport;
    bool m_isWaiting = false;
    EngineAnswer<PlanReport> m_answer;
    EngineQuery m_query;
    QTimer m_pause;
};

}  // namespace danlu
