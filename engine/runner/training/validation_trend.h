#pragma once

#include <limits>
#include <utility>

#include "base/json.h"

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

    /// True the first time that the loss is seen to have turned after its best. Only a checkpoint can be the best.
    bool add(int step, double loss, bool isSaved) {
        if (isSaved && loss < bestLoss) *this = {step, loss};
        rises = loss > bestLoss * kSmallestRise ? rises + 1 : 0;
        return rises >= kRisesThatCount && !std::exchange(warned, true);
    }
};

inline void to_json(Json& json, const ValidationTrend& trend) {
    json = {
        {"best_step", trend.bestStep}, {"best_loss", trend.bestLoss}, {"rises", trend.rises}, {"warned", trend.warned}};
}

inline void from_json(const Json& json, ValidationTrend& trend) {
    trend = {json.at("best_step"), json.at("best_loss"), json.at("rises"), json.at("warned")};
}

}  // namespace danlu
