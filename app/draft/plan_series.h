#pragma once

#include <QTimer>
#include <map>

#include "app/host/engine_query.h"
#include "protocol/plan_report.h"

namespace danlu {

/// The planner's answers for several jobs. It asks about one at a time, and remembers what it has heard.
class PlanSeries : public QObject {
    Q_OBJECT

public:
    explicit PlanSeries(EngineHost& host);

    /// After a pause, asks in this order about those that have no answer yet.
    void follow(std::vector<JobFile> jobs);
    /// For when the answers are out of date although the jobs are the same.
    void forget();
    /// As planCall takes it. The answers so far are forgotten.
    void planFor(const fs::path& deviceReport);

    /// Null until it has come.
    [[nodiscard]] const EngineAnswer<PlanReport>* answerFor(const JobFile& job) const;

Q_SIGNALS:
    void answered();

private:
    void askNext();

    EngineHost& m_host;
    std::vector<JobFile> m_jobs;
    fs::path m_deviceReport;
    std::map<std::string, EngineAnswer<PlanReport>> m_answers;
    EngineQuery m_query;
    QTimer m_pause;
};

}  // namespace danlu
