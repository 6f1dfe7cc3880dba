#pragma once

#include "hardware/devices.h"
#include "parallel/profiling/memory_account.h"
#include "tasks/task.h"

namespace danlu {

struct PlanRequest {
    /// With its defaults filled in, and the job that was made of it.
    const JobFile* file = nullptr;
    const Job* job = nullptr;
    const Task* task = nullptr;
    const SampleSet* samples = nullptr;
    std::vector<RankDevice> devices;
    std::int64_t hostBudgetBytes = 0;
    /// After a prediction has proved too low: only plans with a lower Budget::scaledStepPeak than this fit.
    std::int64_t peakLimitBytes = MemoryAccount::kUnlimited;
    /// Those that may make the previews.
    std::vector<RankDevice> idleCards;
};

}  // namespace danlu
