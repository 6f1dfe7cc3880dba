#pragma once

#include "app/draft/job_form.h"
#include "app/jobs/job_monitor.h"

namespace danlu {

/// Lets a form edit a job that exists already.
class JobAmendment {
public:
    /// Fills the form with the job's settings. Both must outlive it.
    JobAmendment(JobForm& form, JobMonitor& job);

    /// Whether the job could go on with another value of this key.
    [[nodiscard]] static bool offers(const std::string& key);
    [[nodiscard]] bool hasChanges() const { return !changes().empty(); }
    /// Writes the changes to job.toml, for the job's next run. `forecast` is of the job as it is changed, if that is
    /// known. Throws Error.
    void save(const std::optional<JobForecast>& forecast) const;

private:
    /// By dotted key, with null for a setting that was emptied.
    [[nodiscard]] Json changes() const;

    JobForm& m_form;
    JobMonitor& m_job;
    Json m_before;
};

}  // namespace danlu
