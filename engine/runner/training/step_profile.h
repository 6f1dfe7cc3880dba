#pragma once

#include "base/files.h"
#include "parallel/profiling/timeline.h"
#include "runner/training/session.h"

namespace danlu {

inline constexpr const char* kTraceFile = "profile.json";

/// Takes steps, and finds out how long each waited.
class StepProfile {
public:
    /// A trace stops growing here, where a viewer still opens it quickly.
    static constexpr int kTracedSteps = 20;

    /// The first steps are also written to `trace`, in Chrome's format, unless that is empty.
    explicit StepProfile(fs::path trace) : m_trace(std::move(trace)) {}

    StepResult step(Session& session, const Batch& batch, double learningRate);
    /// Call it after each step. Returns "communication_seconds" and "data_seconds", as means over this process's ranks.
    Json account(Session& session);
    [[nodiscard]] bool isTracing() const { return !m_trace.empty() && m_steps < kTracedSteps; }

private:
    fs::path m_trace;
    int m_steps = 0;
    /// By rank of this process.
    std::vector<std::unique_ptr<Timeline>> m_timelines;
    std::vector<std::vector<Interval>> m_intervals;
    /// The trace's events so far, each after a comma.
    std::string m_events;
};

}  // namespace danlu
