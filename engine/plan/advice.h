#pragma once

#include "plan/context.h"

namespace danlu {

/// What Plan::advice holds, for a plan whose strategy `search` has chosen.
std::vector<PlanAdvice> advise(const PlanContext& context, const Plan& plan, Search& search);

}  // namespace danlu
