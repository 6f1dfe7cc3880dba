#pragma once

#include "plan/context.h"

namespace danlu {

/// Fills in the seconds of validating, loading, saving, exporting and encoding.
void estimateDurations(const PlanContext& context, Plan& plan, const StepTime& time, const Trainee& trainee,
                       double flopsPerPixel);

}  // namespace danlu
