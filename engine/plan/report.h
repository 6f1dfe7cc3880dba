#pragma once

#include "plan/plan.h"

namespace danlu {

/// As `train.precision`, `train.base_precision` and `train.optimizer` spell them.
std::string precisionName(const Precision& precision);

/// Why nothing fits, and what to do about it.
Message explainRefusal(const Plan& plan);

/// What `danlu-cli plan --json` prints, and the `plan` event holds.
PlanReport planReport(const Plan& plan, const Job& job);

}  // namespace danlu
