#include "app/draft/live_plan.h"

#include "app/draft/plan_call.h"
#include "app/draft/typing_pause.h"
#include "app/jobs/plan_view.h"

namespace danlu {

LivePlan::LivePlan(EngineHost& host) : m_host(host) {
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, &LivePlan::ask);
}

void LivePlan::follow(const JobFile& job, bool isRefused) {
    m_query.cancel();
    m_pause.stop();
    m_answer.error.reset();
    for (const char* key : {"model.path", "data.path"}) {
        if (job.values().value(key, "") != m_job.values().value(key, "")) m_answer.report.reset();
    }
    m_job = job;
    m_isWaiting = job.has("model.path") && !isRefused;
    if (m_isWaiting) m_pause.start(kTypingPause);
    Q_EMIT changed();
}

void LivePlan::planFor(const fs::path& deviceReport) {
    if (std::exchange(m_deviceReport, deviceReport) != deviceReport) m_answer = {};
}

void LivePlan::ask() {
    m_query.ask<PlanReport>(m_host, planCall(m_job, m_deviceReport), [this](const EngineAnswer<PlanReport>& answer) {
        m_isWaiting = false;
        m_answer = {.error = answer.error};
        if (answer.report) m_answer.report = withDistinctDeviceNames(*answer.report);
        Q_EMIT changed();
    });
}

}  // namespace danlu
