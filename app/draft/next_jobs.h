#pragma once

#include <optional>

#include "app/draft/job_form.h"
#include "app/jobs/job_monitor.h"

// The ways in which one job leads to another. Each fills the wizard's form.

namespace danlu {

/// The same settings, in a new folder.
void loadClone(JobForm& form, const JobMonitor& job);

/// Goes on from a step of the job. If only that step's weights are left, it starts from those at step 0. A step below 0
/// stands for an average, as in resultsByStep.
void loadBranch(JobForm& form, const JobMonitor& job, int step);

/// The job that is usually run on a finished one's result.
struct FollowUp {
    QString title;
    QString explanation;
    /// By dotted key.
    Json values;
};

std::optional<FollowUp> followUpOf(const JobMonitor& job);

}  // namespace danlu
