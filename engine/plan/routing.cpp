#include "plan/routing.h"

#include <algorithm>
#include <cmath>

#include "plan/step_time.h"

namespace danlu {

Workload routedWorkload(Workload workload, const Trainee& trainee) {
    const TokenRoute& route = trainee.route;
    if (route.skipping == 0) return workload;
    // A workload leaves out the blocks that see only the caption.
    const auto blocks = std::ranges::count_if(*trainee.network, [](const Unit& unit) {
        return unit.isBlock && unit.expert <= 0 && std::ranges::count(unit.reads, "x") > 0;
    });
    const int routedBlocks = countRoutableBlocks(*trainee.network) - route.blocksBefore;
    const double routed = routedBlocks / static_cast<double>(blocks);
    const double staying = 1 - route.skipping;
    workload.linear *= std::lerp(1.0, staying, routed);
    workload.stream *= std::lerp(1.0, staying, routed);
    workload.attention *= std::lerp(1.0, staying * staying, routed);
    return workload;
}

std::optional<PlanAdvice> adviseRouting(const Plan& plan, const Job& job, const Model& model, Trainee trainee,
                                        const Demand& demand) {
    // It changes the result more than rounding does, so it is offered only where it saves hours.
    constexpr double kLongStepSeconds = 10;
    constexpr double kWorthRouting = 0.7;
    constexpr double kOffered = 0.5;
    const int blocks = countRoutableBlocks(*trainee.network);
    const int margin = job.routing.margin.value_or(usualRoutingMargin(blocks));
    if (!plan.chosen.fits || plan.chosen.stepSeconds < kLongStepSeconds || trainee.route.skipping > 0 ||
        blocks <= margin) {
        return std::nullopt;
    }
    trainee.route = {kOffered, margin};
    const StepTime time(model, trainee, demand, plan.budget.devices, plan.optimizer);
    const double share = time.step(plan.chosen.strategy) / plan.chosen.stepSeconds;
    if (share > kWorthRouting) return std::nullopt;
    return PlanAdvice{{{"train.token_routing", kOffered}},
                      {"plan.faster_with_routing", {{"percent", std::lround(100 * (1 - share))}}}};
}

}  // namespace danlu
