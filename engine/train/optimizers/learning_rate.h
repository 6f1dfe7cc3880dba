#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "job/job.h"

namespace danlu {

/// The rate of a step, counted from 1, when `progress` of the steps after the warm-up lie before it.
inline double learningRateAfter(const RateSettings& settings, int step, double progress) {
    if (step <= settings.warmupSteps) return settings.peak * step / settings.warmupSteps;
    if (settings.schedule == "linear") return settings.peak * (1 - progress);
    if (settings.schedule == "cosine") return settings.peak * (1 + std::cos(std::numbers::pi * progress)) / 2;
    return settings.peak;
}

/// The rate of a step, counted from 1. A falling schedule would reach zero one step after the last.
inline double learningRateAt(const RateSettings& settings, int step, int steps) {
    const int falling = std::max(1, steps - settings.warmupSteps);
    return learningRateAfter(settings, step, static_cast<double>(step - 1 - settings.warmupSteps) / falling);
}

}  // namespace danlu
