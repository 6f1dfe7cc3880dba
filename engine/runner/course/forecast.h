#pragma once

#include "runner/job_setup.h"

namespace danlu {

/// What `danlu-cli plan` answers: the plan, the settings as resolved, and if it fits, the whole job's forecast. Of a
/// job that trains two networks, it describes the plan that needs the more memory. Throws InputError.
PlanReport forecastJob(JobSetup setup);

}  // namespace danlu
