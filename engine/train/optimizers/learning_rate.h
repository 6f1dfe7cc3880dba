#pragma once

#include <cmath>
#include <numbers>

#include "job/job.h"

namespace danlu {

/// The rate of a step, counted from 1. A falling schedule would reach zero one step after the last.
inline double learningRateAt(const RateSettings& settings, int step, int steps) {
    if (step <= settings.warmupSteps) return settings.peak * step / settings.warmupSteps;
    const double progress = static_cast<double>(step - 1 - settings.warmupSteps) / (steps - settings.warmupSteps);
    if (settings.schedule == "linear") return settings.peak * (1 - progress);
    if (settings.schedule == "cosine") return settings.peak * (1 + std::cos(std::numbers::pi * progress)) / 2;
    return settings.peak;
}

}  // namespace danlu
