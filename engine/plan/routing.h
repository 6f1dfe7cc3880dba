#pragma once

#include "plan/plan.h"

namespace danlu {

/// A sample's forward pass in training, where only some tokens pass through the blocks of the trainee's route.
Workload routedWorkload(Workload workload, const Trainee& trainee);

/// Offers token routing to a job without it, if its steps are long and would be much shorter. `trainee` is the plan's.
std::optional<PlanAdvice> adviseRouting(const Plan& plan, const Job& job, const Model& model, Trainee trainee,
                                        const Demand& demand);

}  // namespace danlu
