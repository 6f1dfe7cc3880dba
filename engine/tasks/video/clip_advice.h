#pragma once

#include "tasks/sample_source.h"

namespace danlu {

/// The most frames at the job's size, and the largest size at its frames, with which it would fit.
std::vector<PlanAdvice> adviseSmallerClips(const Shortfall& shortfall, const Geometry& geometry);

}  // namespace danlu
