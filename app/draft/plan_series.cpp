#include "app/draft/plan_series.h"

#include <algorithm>

#include "app/draft/plan_call.h"
#include "app/draft/typing_pause.h"

namespace danlu {

PlanSeries::PlanSeries(EngineHost& host) : m_host(host) {
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, &PlanSeries::askNext);
}

void PlanSeries::follow(std::vector<JobFile> jobs) {
    if (std::ranges::equal(jobs, m_jobs, {}, &JobFile::values, &JobFile::values)) return;
    m_jobs = std::move(jobs);
    m_query.cancel();
    m_pause.start(kTypingPause);
}

void PlanSeries::forget() {
    m_answers.clear();
    m_query.cancel();
    m_pause.start(kTypingPause);
}

void PlanSeries::planFor(const fs::path& deviceReport) {
    m_deviceReport = deviceReport;
    forget();
}

const EngineAnswer<PlanReport>* PlanSeries::answerFor(const JobFile& job) const {
    const auto found = m_answers.find(toLine(job.values()));
    return found == m_answers.end() ? nullptr : &found->second;
}

void PlanSeries::askNext() {
    const auto next = std::ranges::find_if(m_jobs, [this](const JobFile& job) { return answerFor(job) == nullptr; });
    if (next == m_jobs.end()) return;
    const auto receive = [this, key = toLine(next->values())](const EngineAnswer<PlanReport>& answer) {
        m_answers[key] = answer;
        askNext();
        Q_EMIT answered();
    };
    m_query.ask<PlanReport>(m_host, planCall(*next, m_deviceReport), receive);
}

}  // namespace danlu
