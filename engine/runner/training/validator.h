#pragma once

#include "runner/training/prepared_job.h"
#include "runner/training/validation_trend.h"

namespace danlu {

/// Measures the loss on the held-out samples, and follows it from one checkpoint to the next.
class Validator {
public:
    /// Both must outlive it.
    Validator(const PreparedJob& prepared, JobChannel& channel) : m_prepared(&prepared), m_channel(&channel) {}

    /// Takes up the trend that the checkpoint noted, if that was measured on the same samples.
    void resumeFrom(const std::optional<Checkpoint>& checkpoint);
    /// Does nothing without draws. Only a step that `isSaved` can become the best.
    void validate(int step, std::vector<Draw> draws, bool isSaved);
    /// What a checkpoint of this step should remember.
    [[nodiscard]] Json notesAt(int step) const;

private:
    const PreparedJob* m_prepared;
    JobChannel* m_channel;
    ValidationTrend m_trend;
    std::optional<Validated> m_last;
};

}  // namespace danlu
