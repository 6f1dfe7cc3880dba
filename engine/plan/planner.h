#pragma once

#include "plan/plan.h"
#include "plan/request.h"

namespace danlu {

/// Throws InputError for settings that contradict each other or the hardware, but not when nothing fits.
Plan makePlan(const PlanRequest& request);

}  // namespace danlu
