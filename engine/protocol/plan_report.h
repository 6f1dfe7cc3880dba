#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "protocol/wire.h"

namespace danlu {

/// One way to run a job's step, with what the planner predicts for it.
struct PlanOption {
    int stage = 0;
    /// As `parallel.checkpointing` takes it: a mode, or the number of blocks by mode.
    Json checkpointing = "none";
    std::vector<std::string> offload;
    int sequence = 1;
    int microBatch = 1;

    bool fits = false;
    /// By rank, and of tensors alone, as a step measures it.
    std::vector<std::int64_t> peakBytes;
    std::int64_t hostBytes = 0;
    std::int64_t pinnedBytes = 0;
    double stepSeconds = 0;

    /// The settings, by dotted key, that make a job run in this way.
    [[nodiscard]] Json settings() const;
};

/// What a device's memory holds at its peak, in bytes.
struct MemoryParts {
    std::int64_t weights = 0;
    std::int64_t gradients = 0;
    std::int64_t optimizer = 0;
    std::int64_t activations = 0;
    /// The allowance for the driver, the libraries and fragmentation.
    std::int64_t reserve = 0;
};

struct RankMemory {
    std::string name;
    std::int64_t capacityBytes = 0;
    /// What is free of the capacity.
    std::int64_t budgetBytes = 0;
    std::int64_t neededBytes = 0;
    MemoryParts parts;
};

/// Settings, by dotted key, under which a refused job would fit, or any job be faster.
struct PlanAdvice {
    Json settings = Json::object();
    Message reason;
};

/// The planner's answer, which `danlu-cli plan --json` prints and a run sends as its `plan` event.
struct PlanReport {
    static constexpr const char* kEventName = "plan";

    /// If nothing fits, this is the leanest option.
    PlanOption chosen;
    std::optional<Medium> medium;
    std::string devices;
    std::optional<std::string> hostMemory;
    std::int64_t hostBudgetBytes = 0;
    std::string precision;
    std::string basePrecision;
    std::string optimizer;
    std::int64_t diskBytes = 0;
    /// Each rank's peak bytes, by phase.
    std::map<std::string, std::vector<std::int64_t>> phases;
    double previewSeconds = 0;
    bool stepSecondsEstimated = true;
    std::vector<RankMemory> ranks;
    /// The reasons of the advice come last among these.
    std::vector<Message> reasons;
    std::vector<PlanAdvice> advice;
    std::vector<PlanOption> alternatives;

    /// Only the command gives these two: every setting as resolved, by dotted key, and the steps if they are known.
    std::optional<Json> job;
    std::optional<std::int64_t> steps;
};

void mapFields(Wire& wire, PlanOption& option);
void mapFields(Wire& wire, MemoryParts& parts);
void mapFields(Wire& wire, RankMemory& rank);
void mapFields(Wire& wire, PlanAdvice& advice);
void mapFields(Wire& wire, PlanReport& plan);

}  // namespace danlu
