#include "runner/training/recovery.h"

namespace danlu {
namespace {

constexpr int kSuspectBadSteps = 3;
constexpr int kMostBadStepsInARow = 10;

}  // namespace

std::optional<Plan> planBelow(const PreparedJob& prepared, std::int64_t peakBytes) {
    PlanRequest request = prepared.setup.planRequest(prepared.samples);
    request.peakLimitBytes = peakBytes;
    Plan plan = makePlan(request);
    plan.previewCard = prepared.deployment.plan().previewCard;
    return plan.chosen.fits ? std::optional(std::move(plan)) : std::nullopt;
}

Plan replanAfterOom(const PreparedJob& prepared, int step, JobChannel& channel) {
    // The prediction has just proved too low, so the next one has to be lower by a tenth, unless tapes took the rest.
    const Plan& failed = prepared.deployment.plan();
    const std::int64_t predicted = failed.budget.scaledStepPeak(failed.chosen);
    const bool hadTapes = failed.chosen.strategy.tapeBytes > 0;
    const std::optional<Plan> leaner = planBelow(prepared, hadTapes ? predicted + 1 : predicted / 10 * 9);
    if (!leaner) throw Error("out_of_memory_at_leanest", {{"step", step}});
    channel.warn(Message{"out_of_memory_replanned", {{"step", step}}});
    return *leaner;
}

void DivergenceWatch::note(int step, const Batch& batch, const StepResult& result, JobChannel& channel) {
    if (result.isFinite()) {
        m_badSteps = 0;
        return;
    }
    // If only the gradient is at fault, any of the samples may be the cause.
    std::vector<std::string> suspects;
    for (int slot = 0; slot < batch.size(); ++slot) {
        if (std::isfinite(result.loss()) || !std::isfinite(result.losses[slot])) suspects.push_back(batch.names[slot]);
    }
    channel.warn(Message{"step_not_finite", {{"step", step}, {"samples", suspects}}});
    if (++m_badSteps == kMostBadStepsInARow) giveUp();
}

bool DivergenceWatch::suspectsWeights() const {
    return m_badSteps >= kSuspectBadSteps;
}

void DivergenceWatch::giveUp() const {
    throw Error(m_mayOverflow ? "loss_overflows_fp16" : "loss_stays_not_finite", {{"count", m_badSteps}});
}

}  // namespace danlu
