#pragma once

#include "job/job.h"
#include "parallel/strategy.h"
#include "protocol/plan_report.h"

namespace danlu {

/// The planner tries sequence splits of every power of two up to this.
inline constexpr int kWidestSplit = 8;

/// Every strategy worth considering that keeps what the user set. Throws InputError if those settings cannot hold.
std::vector<Strategy> allowedStrategies(const ParallelSettings& settings, int ranks, int blocks, int batch);

/// The strategy as the keys of [parallel] give it. The predictions are left for the caller to fill in.
PlanOption optionOf(const Strategy& strategy, int blocks);
/// Those keys alone.
Json toSettings(const Strategy& strategy, int blocks);

}  // namespace danlu
