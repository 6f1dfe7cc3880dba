#pragma once

#include "plan/plan.h"
#include "plan/step_time.h"

namespace danlu {

/// Gives the devices' spare memory to tapes (parallel/replay), if it can hold one, and if the job asks for that or its
/// steps would be clearly faster.
void chooseReplay(Plan& plan, const Job& job, const StepTime& time);

}  // namespace danlu
