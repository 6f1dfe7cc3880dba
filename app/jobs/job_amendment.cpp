#include "app/jobs/job_amendment.h"

#include <algorithm>

#include "app/jobs/submission.h"
#include "base/error.h"
#include "job/course/automatic.h"

namespace danlu {

JobAmendment::JobAmendment(JobForm& form, JobMonitor& job) : m_form(form), m_job(job) {
    // With the values that Danlu filled in, since the job keeps those, whatever a new plan would choose.
    form.load(job.settings());
    form.setMachine(job.machineId());
    // A job that has trained goes on past its deadline, but the form would be planned as a new job, and refused.
    if (job.progress().savedStep > 0 && form.deadline() < eventTime()) form.enter("train.finish_by", {});
    m_before = form.job().values();
}

bool JobAmendment::offers(const std::string& key) {
    return canChangeOnResume(key) && key != "data.path";
}

Json JobAmendment::changes() const {
    Json changes = Json::object();
    const Json& now = m_form.job().values();
    for (const Json* values : {&m_before, &now}) {
        for (const auto& entry : values->items()) {
            const std::string& key = entry.key();
            if (offers(key) && m_before.value(key, Json()) != now.value(key, Json()))
                changes[key] = now.value(key, Json());
        }
    }
    return changes;
}

void JobAmendment::save(const std::optional<JobForecast>& forecast) const {
    if (!m_form.refusals().empty()) throw InputError(m_form.refusals().begin()->second);
    m_job.poll();
    if (isActive(m_job.status())) throw InputError("job_running", {{"path", m_job.folder().root().string()}});
    const Json wanted = changes();
    if (const Json last = wanted.value("train.steps", Json()); last.is_number() && last < m_job.progress().savedStep)
        throw InputError("steps_already_trained", {{"step", m_job.progress().savedStep}});
    m_job.amend(wanted);

    Submission submission = readSubmission(m_job.folder());
    const JobForecast fresh = forecast.value_or(JobForecast());
    const auto steps = static_cast<double>(fresh.steps);
    submission.seconds =
        steps > 0 ? fresh.secondsWithoutDeadline * std::max(0.0, steps - submission.parentStep) / steps : 0;
    submission.stepsPerEpoch = fresh.epochs > 0 ? steps / fresh.epochs : 0;
    writeSubmission(m_job.folder(), submission);
}

}  // namespace danlu
