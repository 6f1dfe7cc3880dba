#pragma once

#include "base/files.h"
#include "parallel/profiling/timeline.h"
#include "runner/training/job_channel.h"
#include "runner/training/session.h"

namespace danlu {

/// Takes steps, and finds out how long each waited.
class StepProfile {
public:
    /// A trace stops growing here, where a viewer still opens it quickly.
    static constexpr int kTracedSteps = 20;

    /// The first steps are also written to `trace`, in Chrome's format, unless that is empty.
    explicit StepProfile(fs::path trace) : m_trace(std::move(trace)) {}

    StepResult step(Session& session, const Batch& batch, double learningRate);
    /// Gives the event the last step's waits, as means over this process's ranks.
    void addWaits(StepFinished& event) const;
    /// Call it after each step. While the step belongs in the trace, it is a collective of all processes.
    void extendTrace(Session& session, JobChannel& channel);

private:
    [[nodiscard]] bool isTracing() const { return !m_trace.empty() && m_steps < kTracedSteps; }

    fs::path m_trace;
    int m_steps = 0;
    /// By rank of this process.
    std::vector<std::unique_ptr<Timeline>> m_timelines;
    std::vector<std::vector<Interval>> m_intervals;
    /// The trace's events so far, each after a comma.
    std::string m_events;
};

}  // namespace danlu
