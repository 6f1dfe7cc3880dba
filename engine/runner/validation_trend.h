#pragma once

#include <limits>

#include "job/json.h"

namespace danlu {

/// Follows the validation loss for its lowest point, and for the turn after it at which overfitting shows.
struct ValidationTrend {
    /// One high value may be chance.
    static constexpr int kRisesThatCount = 2;
    static constexpr double kSmallestRise = 1.005;

    int bestStep = 0;
    double bestLoss = std::numeric_limits<double>::max();
    /// In a row, since the best.
    int rises = 0;
    bool warned = false;

    /// True the first time that the loss is seen to have turned after its best.
    bool add(int step, double loss) {
        if (loss < bestLoss) *this = {step, loss};
        rises = loss > bestLoss * kSmallestRise ? rises + 1 : 0;
        return rises >= kRisesThatCount && !std::exchange(warned, true);
    }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValidationTrend, bestStep, bestLoss, rises, warned)

}  // namespace danlu
