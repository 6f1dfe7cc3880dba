#pragma once

#include "plan/request.h"
#include "plan/search.h"

namespace danlu {

/// Leaving a card out is advised, and 8-bit products are chosen, if a step then takes no more than this share of the
/// time.
inline constexpr double kClearlyFaster = 0.95;

/// The choices that change the result.
struct Numerics {
    BaseFormat base = BaseFormat::Dense;
    StateFormat state = StateFormat::Fp32;
    Products products = Products::Same;

    static Numerics of(const Plan& plan) {
        return {plan.precision.base, plan.optimizer.stateFormat, plan.precision.products};
    }
};

/// What follows from a request whatever the plan. Choosing, advising and estimating all start from it.
struct PlanContext {
    /// The request must outlive it.
    explicit PlanContext(const PlanRequest& asked);

    /// Of the oldest device.
    [[nodiscard]] int computeCapability() const;
    [[nodiscard]] Budget budgetOn(const std::vector<RankDevice>& devices) const;
    /// `tried` is the job, or one that might be advised in its place.
    [[nodiscard]] Search searchFor(const Job& tried, const Numerics& numerics,
                                   const std::vector<RankDevice>& devices) const;
    /// An estimate that needs no dry run.
    [[nodiscard]] double stepSeconds(BaseFormat base, Products products, const Strategy& strategy) const;

    const PlanRequest* request;
    const Job* job;
    const Model* model;
    StoredBase stored;
    EncodingNeeds encoding;
    at::ScalarType type;
    Demand demand;
    std::vector<std::string> captions;
    CaptionRange captionRange;
    CaptionExtremes text;
};

}  // namespace danlu
