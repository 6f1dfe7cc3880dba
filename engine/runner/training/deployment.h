#pragma once

#include "plan/plan.h"
#include "runner/training/job_channel.h"
#include "runner/training/session.h"
#include "runner/training/stall_limit.h"

namespace danlu {

/// A plan, and the ranks that run it. Recovery replaces the two together.
class Deployment {
public:
    /// Announces the plan, and starts ranks for it. They hold no weights yet. `sequel` says what the job trains after
    /// this network, and joins the reasons of each plan.
    Deployment(PoolOptions options, const Plan& plan, const Job& job, JobChannel& channel,
               std::optional<Message> sequel);

    [[nodiscard]] const Plan& plan() const { return m_plan; }
    [[nodiscard]] const Processes& processes() const { return m_options.processes; }
    [[nodiscard]] Session& session() const { return *m_session; }
    /// Whether the ranks hold the state of one and the same step, which can then be saved. It is a collective.
    [[nodiscard]] bool holdsState() const { return m_session && !m_session->isTorn(); }

    /// Ends the ranks, and starts others for this plan.
    void adopt(const Plan& plan, const Job& job);
    /// Ends the ranks for good, which frees the devices and the RAM.
    void shutDown() { m_session.reset(); }

    /// Runs a step under a tighter watchdog than other work has, and returns the seconds that it took.
    double timeStep(std::span<const Bucket> batch, const std::function<void()>& step);

private:
    void watchFor(std::chrono::seconds limit);

    PoolOptions m_options;
    JobChannel* m_channel;
    std::optional<Message> m_sequel;
    Plan m_plan;
    std::unique_ptr<Session> m_session;
    StallLimit m_stallLimit;
};

}  // namespace danlu
