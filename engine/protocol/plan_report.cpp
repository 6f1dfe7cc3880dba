#include "protocol/plan_report.h"

namespace danlu {

void mapFields(Wire& wire, PlanOption& option) {
    wire.field("stage", option.stage);
    wire.field("checkpointing", option.checkpointing);
    wire.field("offload", option.offload);
    wire.field("sequence", option.sequence);
    wire.field("micro_batch", option.microBatch);
    wire.required("fits", option.fits);
    wire.field("lacks_ram", option.lacksRam);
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
    wire.field("number", rank.number);
}

void mapFields(Wire& wire, PlanAdvice& advice) {
    wire.required("settings", advice.settings);
    wire.required("reason", advice.reason);
}

void mapFields(Wire& wire, SpeedBasis& speed) {
    wire.field("card", speed.card);
    wire.field("measured", speed.measured);
    wire.field("note", speed.note);
}

void mapFields(Wire& wire, TimeParts& time) {
    wire.field("start", time.start);
    wire.field("encoding", time.encoding);
    wire.field("training", time.training);
    wire.field("previews", time.previews);
    wire.field("validation", time.validation);
    wire.field("saving", time.saving);
    wire.field("export", time.exporting);
    double total = time.total();
    wire.field("total", total);
}

void mapFields(Wire& wire, ItemCounts& items) {
    wire.field("training", items.training);
    wire.field("validation", items.validation);
    wire.field("left_out", items.leftOut);
    wire.field("samples", items.samples);
    wire.field("assumed", items.assumed);
}

void mapFields(Wire& wire, QualityForecast& quality) {
    wire.field("quality", quality.quality);
    wire.field("steps", quality.steps);
    wire.field("seconds", quality.seconds);
}

void mapFields(Wire& wire, PartForecast& part) {
    wire.field("name", part.name);
    wire.field("steps", part.steps);
    wire.field("seconds", part.seconds);
}

void mapFields(Wire& wire, JobForecast& forecast) {
    wire.field("seconds", forecast.time);
    wire.field("steps", forecast.steps);
    wire.field("epochs", forecast.epochs);
    wire.field("held_to_time", forecast.heldToTime);
    wire.field("misses_time", forecast.missesTime);
    wire.field("seconds_without_deadline", forecast.secondsWithoutDeadline);
    wire.field("warnings", forecast.warnings);
    wire.field("items", forecast.items);
    wire.field("qualities", forecast.qualities);
    wire.field("parts", forecast.parts);
    wire.field("saves", forecast.saves);
    wire.field("previews", forecast.previews);
    wire.field("used", forecast.used);
    wire.field("automatic", forecast.automatic);
    wire.field("results", forecast.results);
}

void mapFields(Wire& wire, PlanReport& plan) {
    mapFields(wire, plan.chosen);
    wire.field("medium", plan.medium);
    wire.field("devices", plan.devices);
    wire.nullable("host_memory", plan.hostMemory);
    wire.field("host_budget_bytes", plan.hostBudgetBytes);
    wire.field("precision", plan.precision);
    wire.field("base_precision", plan.basePrecision);
    wire.field("products", plan.products);
    wire.field("optimizer", plan.optimizer);
    wire.field("disk_bytes", plan.diskBytes);
    wire.field("phases", plan.phases);
    wire.field("preview_seconds", plan.previewSeconds);
    wire.field("step_seconds_estimated", plan.stepSecondsEstimated);
    wire.field("ranks", plan.ranks);
    wire.field("reasons", plan.reasons);
    wire.field("advice", plan.advice);
    wire.field("alternatives", plan.alternatives);
    wire.field("summary", plan.summary);
    wire.field("stage_reason", plan.stageReason);
    wire.field("checkpointing_reason", plan.checkpointingReason);
    wire.field("speed", plan.speed);
    wire.field("job", plan.job);
    wire.field("steps", plan.steps);
    wire.field("forecast", plan.forecast);
}

Json PlanOption::settings() const {
    return {{"parallel.stage", stage},
            {"parallel.checkpointing", checkpointing},
            {"parallel.offload", offload},
            {"parallel.sequence", sequence},
            {"parallel.micro_batch", microBatch}};
}

}  // namespace danlu
