#pragma once

#include "runner/job_setup.h"

namespace danlu {

/// For a job that no change of its samples makes fit: one of its model's experts alone, or else the largest of the
/// family's clearly smaller releases, if that fits.
std::optional<PlanAdvice> adviseSmallerModel(const JobSetup& setup);

}  // namespace danlu
