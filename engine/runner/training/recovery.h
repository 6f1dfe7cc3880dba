#pragma once

#include "runner/training/prepared_job.h"

// How a run gets past trouble: a plan that proves too large, and steps whose loss is not finite.

namespace danlu {

/// The fastest plan whose Budget::scaledStepPeak stays below that peak, if there is one.
std::optional<Plan> planBelow(const PreparedJob& prepared, std::int64_t peakBytes);

/// The plan to go on with after `step` ran out of memory. Warns of the change, or throws Error if none is leaner.
Plan replanAfterOom(const PreparedJob& prepared, int step, JobChannel& channel);

/// Counts the steps in a row whose loss or gradient is not finite. Such a step leaves the weights as they were.
class DivergenceWatch {
public:
    explicit DivergenceWatch(at::ScalarType computeType) : m_mayOverflow(computeType == at::kHalf) {}

    /// Warns of a bad step, naming the samples that may be at fault. Throws Error after too many.
    void note(int step, const Batch& batch, const StepResult& result, JobChannel& channel);

    [[nodiscard]] bool lastStepWasGood() const { return m_badSteps == 0; }
    /// After a few bad steps the weights themselves are the likely cause, and must not be saved.
    [[nodiscard]] bool suspectsWeights() const;
    [[noreturn]] void giveUp() const;

private:
    bool m_mayOverflow;
    int m_badSteps = 0;
};

}  // namespace danlu
