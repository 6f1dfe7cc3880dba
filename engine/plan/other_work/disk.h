#pragma once

#include "plan/context.h"

namespace danlu {

/// What Plan::diskBytes holds.
std::int64_t diskBytesOf(const PlanContext& context, const Trainee& trainee);

}  // namespace danlu
