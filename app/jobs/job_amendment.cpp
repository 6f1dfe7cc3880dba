#include "app/jobs/job_amendment.h"

#include "base/error.h"
#include "job/course/automatic.h"

namespace danlu {

JobAmendment::JobAmendment(JobForm& form, JobMonitor& job) : m_form(form), m_job(job) {
    // With the values that Danlu filled in, since the job keeps those, whatever a new plan would choose.
    form.load(job.settings());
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

void JobAmendment::save() const {
    if (!m_form.refusals().empty()) throw InputError(m_form.refusals().begin()->second);
    m_job.poll();
    if (isActive(m_job.status())) throw InputError("job_running", {{"path", m_job.folder().root().string()}});
    const Json wanted = changes();
    if (const Json steps = wanted.value("train.steps", Json()); steps.is_number() && steps < m_job.progress().savedStep)
        throw InputError("steps_already_trained", {{"step", m_job.progress().savedStep}});
    m_job.amend(wanted);
}

}  // namespace danlu
