#pragma once

#include <QString>
#include <cstdint>
#include <vector>

#include "base/message.h"

namespace danlu {

/// The planner's answer, from `plan --json` or a `plan` event.
struct PlanSummary {
    struct Rank {
        QString name;
        std::int64_t neededBytes = 0;
        std::int64_t budgetBytes = 0;    ///< What is free.
        std::int64_t capacityBytes = 0;  ///< At least the budget.
        std::int64_t peakBytes = 0;      ///< Of tensors alone, as `step` events measure it.
        Json parts = Json::object();     ///< Bytes by purpose: "weights".
    };
    struct Option {
        int stage = 0;
        Json settings = Json::object();  ///< The planner's choices, by dotted key.
        std::int64_t peakBytes = 0;      ///< On the fullest device.
        double stepSeconds = 0;
        bool fits = false;
    };
    /// Settings under which a refused job would fit, or any job be faster.
    struct Advice {
        Json settings;
        Message reason;
    };

    Option chosen;
    QString precision;
    std::int64_t hostBytes = 0;
    std::int64_t hostBudgetBytes = 0;
    std::int64_t diskBytes = 0;
    double previewSeconds = 0;
    /// Also of a job that counts in epochs; 0 if that is not known.
    std::int64_t steps = 0;
    std::vector<Rank> ranks;
    Json phases = Json::object();  ///< The fullest device's bytes, by phase.
    std::vector<Message> reasons;
    std::vector<Option> alternatives;
    std::vector<Advice> advice;
    Json settings = Json::object();  ///< Every setting as resolved, by dotted key.
};

/// The keys that the planner chooses unless the job sets them.
const std::vector<std::string>& plannedKeys();

/// Throws Json::exception if a key has the wrong type.
PlanSummary readPlan(const Json& plan);

/// A value of `peak_bytes`, which is a list by device or a single number.
std::vector<std::int64_t> readPeaks(const Json& peaks);

}  // namespace danlu
