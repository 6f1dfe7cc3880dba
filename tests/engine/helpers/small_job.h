#pragma once

#include "runner/training/training_run.h"
#include "support/scratch.h"

namespace danlu::test {

/// A job of a few steps on the small random pipeline, with three clips and an image of its own.
class SmallJob {
public:
    SmallJob();

    [[nodiscard]] fs::path output() const { return m_scratch / "out"; }
    [[nodiscard]] fs::path data() const { return m_scratch / "data"; }
    [[nodiscard]] fs::path file() const { return m_scratch / "job.toml"; }
    Scratch& scratch() { return m_scratch; }

    [[nodiscard]] JobFile settings(const std::vector<std::string>& assignments = {}) const;

    /// Runs in this process. `adjust` may replace the model or the ranks.
    void train(const std::vector<std::string>& assignments = {},
               const std::function<void(JobSetup&, PoolOptions&)>& adjust = {}) const;
    /// Called with each event of `train`.
    EventLog::Listener listener;
    RunClock clock;

    /// Of all runs so far.
    [[nodiscard]] std::vector<Json> events(const std::string& name) const;
    /// One key of those events, as a list.
    [[nodiscard]] Json column(const std::string& name, const std::string& key) const;
    [[nodiscard]] TensorMap state(int step) const;

private:
    Scratch m_scratch;
};

/// The difference of two sets of tensors by their overall norm, relative to the second.
double distance(const TensorMap& tensors, const TensorMap& reference);

}  // namespace danlu::test
