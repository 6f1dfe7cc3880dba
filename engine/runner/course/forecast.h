#pragma once

#include "runner/job_setup.h"

namespace danlu {

/// What `danlu-cli plan` answers: the plan, the settings as resolved, and if it fits, the whole job's forecast. Of a
/// job that trains two networks, it describes the plan that needs the more memory. Throws InputError.
PlanReport forecastJob(JobSetup setup);

/// What a job of two networks has before it once the first is trained.
struct NextPartOutlook {
    PlanReport plan;
    /// These two are set if the plan fits. The time is that without a limit.
    double seconds = 0;
    Message summary;
};

/// For a setup that has been planned, and has a next part.
NextPartOutlook lookAtNextPart(const JobSetup& setup, const SampleSet& samples);

}  // namespace danlu
