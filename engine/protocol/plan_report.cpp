#include "protocol/plan_report.h"

namespace danlu {

void mapFields(Wire& wire, PlanOption& option) {
    wire.field("stage", option.stage);
    wire.field("checkpointing", option.checkpointing);
    wire.field("offload", option.offload);
    wire.field("sequence", option.sequence);
    wire.field("micro_batch", option.microBatch);
    wire.required("fits", option.fits);
    wire.field("peak_bytes", option.peakBytes);
    wire.field("host_bytes", option.hostBytes);
    wire.field("pinned_bytes", option.pinnedBytes);
    wire.field("step_seconds", option.stepSeconds);
}

void mapFields(Wire& wire, MemoryParts& parts) {
    wire.field("weights", parts.weights);
    wire.field("gradients", parts.gradients);
    wire.field("optimizer", parts.optimizer);
    wire.field("activations", parts.activations);
    wire.field("reserve", parts.reserve);
}

void mapFields(Wire& wire, RankMemory& rank) {
    wire.field("name", rank.name);
    wire.field("capacity_bytes", rank.capacityBytes);
    wire.field("budget_bytes", rank.budgetBytes);
    wire.field("needed_bytes", rank.neededBytes);
    wire.field("parts", rank.parts);
}

void mapFields(Wire& wire, PlanAdvice& advice) {
    wire.required("settings", advice.settings);
    wire.required("reason", advice.reason);
}

void mapFields(Wire& wire, PlanReport& plan) {
    mapFields(wire, plan.chosen);
    wire.field("medium", plan.medium);
    wire.field("devices", plan.devices);
    wire.nullable("host_memory", plan.hostMemory);
    wire.field("host_budget_bytes", plan.hostBudgetBytes);
    wire.field("precision", plan.precision);
    wire.field("base_precision", plan.basePrecision);
    wire.field("optimizer", plan.optimizer);
    wire.field("disk_bytes", plan.diskBytes);
    wire.field("phases", plan.phases);
    wire.field("preview_seconds", plan.previewSeconds);
    wire.field("step_seconds_estimated", plan.stepSecondsEstimated);
    wire.field("ranks", plan.ranks);
    wire.field("reasons", plan.reasons);
    wire.field("advice", plan.advice);
    wire.field("alternatives", plan.alternatives);
    wire.field("job", plan.job);
    wire.field("steps", plan.steps);
}

Json PlanOption::settings() const {
    return {{"parallel.stage", stage},
            {"parallel.checkpointing", checkpointing},
            {"parallel.offload", offload},
            {"parallel.sequence", sequence},
            {"parallel.micro_batch", microBatch}};
}

}  // namespace danlu
