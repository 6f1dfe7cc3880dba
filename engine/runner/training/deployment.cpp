#include "runner/training/deployment.h"

#include "parallel/ranks/kernel_check.h"
#include "plan/report.h"
#include "runner/stopwatch.h"

namespace danlu {

Deployment::Deployment(PoolOptions options, const Plan& plan, const Job& job, JobChannel& channel,
                       std::optional<Message> sequel)
    : m_options(std::move(options)), m_channel(&channel), m_sequel(std::move(sequel)) {
    adopt(plan, job);
}

void Deployment::adopt(const Plan& plan, const Job& job) {
    m_plan = plan;
    PlanReport report = planReport(plan, job);
    if (m_sequel) report.reasons.insert(report.reasons.end() - std::ssize(report.advice), *m_sequel);
    m_channel->send(std::move(report));
    // The old ranks go first, since the devices cannot hold both.
    m_session.reset();
    m_session = std::make_unique<Session>(m_options, plan.chosen.strategy);
    m_stallLimit = {};
    watchFor(StallLimit::kUnknownWork);
    for (const Message& warning : checkKernels(m_session->pool())) m_channel->warn(warning);
}

double Deployment::timeStep(std::span<const Bucket> batch, const std::function<void()>& step) {
    watchFor(m_stallLimit.forStep(batch));
    const Stopwatch watch;
    step();
    const double seconds = watch.seconds();
    m_stallLimit.record(batch, seconds);
    watchFor(StallLimit::kUnknownWork);
    return seconds;
}

void Deployment::watchFor(std::chrono::seconds limit) {
    m_session->pool().watch(limit, [channel = m_channel](const Message& stall) { channel->abortRun(stall); });
}

}  // namespace danlu
