#include <algorithm>
#include <cmath>

#include "app/draft/job_draft.h"
#include "app/format.h"
#include "job/course/time_limit.h"
#include "protocol/events.h"

// The jobs that a JobDraft makes, and the time that they take.

namespace danlu {
namespace {

/// As the queue will, job by job.
void shareOut(double seconds, std::vector<JobDraft::Member>& members) {
    double wanted = 0;
    for (const JobDraft::Member& member : members) wanted += member.secondsWithoutDeadline;
    for (JobDraft::Member& member : members) {
        if (member.seconds)
            member.seconds = member.secondsWithoutDeadline * std::clamp(seconds / std::max(wanted, 1.0), 0.0, 1.0);
    }
}

/// The planner counts from step 0, so it is given back the time of the steps that the jobs have trained already. Their
/// pace comes from the qualities, which no deadline changes.
double secondsBehind(const LivePlan& planning, int steps, std::size_t jobCount) {
    const std::optional<PlanReport>& plan = planning.report();
    if (!plan || !plan->forecast || plan->forecast->qualities.empty()) return 0;
    const QualityForecast& quick = plan->forecast->qualities.front();
    const QualityForecast& best = plan->forecast->qualities.back();
    const double pace = (best.seconds - quick.seconds) / std::max(1.0, static_cast<double>(best.steps - quick.steps));
    return std::max(pace, plan->chosen.stepSeconds) * steps * static_cast<double>(jobCount);
}

}  // namespace

void JobDraft::replan() {
    // A kept draft, or a clone, may name a machine that has been removed.
    if (machine() == nullptr && !m_form.machine().isEmpty()) {
        QTimer::singleShot(0, this, &JobDraft::followMachines);
    }
    if (m_form.machine() != m_plannedMachine) adoptMachine();
    m_dataset.setJob(m_form.job());
    const bool isRefused = !m_form.refusals().empty() || awaitsMachine();
    m_planned = variationsOf(m_form.job(), m_form.sweep());
    m_plannedWait = waitSeconds() - secondsBehind(m_plan, stepsBehind(), m_planned.size());
    for (JobFile& member : m_planned) member = asPlanned(member, m_planned.size());
    std::vector<JobFile> others = isRefused || !m_form.fixes("model.path") ? std::vector<JobFile>() : m_planned;
    std::erase_if(others, [this](const JobFile& job) { return job.values() == m_planned.front().values(); });
    m_otherPlans.follow(std::move(others));
    m_plan.follow(m_planned.front(), isRefused);
    m_shipment.follow(machine() != nullptr && !isRefused ? std::optional(m_form.job()) : std::nullopt,
                      m_library.edition());
}

QString JobDraft::Member::name() const {
    return toQString(fs::path(job.values().value("output", "")).filename());
}

void JobDraft::setWait(double seconds) {
    m_wait = seconds;
    followWait();
}

void JobDraft::followWait() {
    // The estimate moves with every step of the running job, and with the speed of a download.
    constexpr double kNoticeable = 120;
    const double wait = waitSeconds() - secondsBehind(m_plan, stepsBehind(), m_planned.size());
    const bool hasMoved = std::abs(wait - m_plannedWait) > std::max(kNoticeable, 0.1 * std::abs(m_plannedWait));
    if (m_form.deadline() && (hasMoved || (wait == 0) != (m_plannedWait == 0))) replan();
}

bool JobDraft::wouldStartTooLate() const {
    const std::optional<double> deadline = m_form.deadline();
    return deadline && *deadline <= eventTime() + waitSeconds();
}

JobFile JobDraft::asPlanned(JobFile member, std::size_t memberCount) const {
    for (const auto& entry : m_form.sweep()) {
        if (leavesPlanAlone(entry.first)) member.set(entry.first, m_form.job().at(entry.first));
    }
    if (m_form.fixes("output")) member.set("output", m_form.job().at("output"));
    if (const std::optional<double> deadline = m_form.deadline(); deadline && (memberCount > 1 || m_plannedWait != 0)) {
        // The engine would refuse a deadline that has passed, but the plan should stay in view.
        const double share =
            std::max(30.0, (*deadline - eventTime() - m_plannedWait) / static_cast<double>(memberCount));
        member.set("train.finish_by", deadlineText(eventTime() + share));
    }
    return member;
}

std::vector<JobDraft::Member> JobDraft::members() const {
    const std::vector<JobFile> jobs = variationsOf(m_form.job(), m_form.sweep());
    const EngineAnswer<PlanReport> first{m_plan.report(), m_plan.error()};
    std::vector<Member> all;
    for (const JobFile& job : jobs) {
        const std::size_t index = all.size();
        Member& member = all.emplace_back(Member{job});
        if (index >= m_planned.size()) continue;
        const bool isLikeFirst = m_planned[index].values() == m_planned.front().values();
        const EngineAnswer<PlanReport>* answer = isLikeFirst ? &first : m_otherPlans.answerFor(m_planned[index]);
        if (answer == nullptr) continue;
        member.refusal = answer->error;
        if (!answer->report || !answer->report->chosen.fits) continue;
        const JobForecast forecast = answer->report->forecast.value_or(JobForecast());
        if (forecast.epochs > 0) member.stepsPerEpoch = static_cast<double>(forecast.steps) / forecast.epochs;
        // The later ones find the cache filled, unless they train on other samples.
        const bool sharesCache = index > 0 && std::ranges::none_of(m_form.sweep(), [](const auto& entry) {
                                     return entry.first.starts_with("data.");
                                 });
        const double shareLeft = 1 - (stepsBehind() / std::max(1.0, static_cast<double>(forecast.steps)));
        const double total = forecast.time.total();
        const double own = (total - (sharesCache ? forecast.time.encoding : 0)) * std::max(0.0, shareLeft);
        member.seconds = own;
        member.secondsWithoutDeadline = own + std::max(0.0, forecast.secondsWithoutDeadline - total);
    }
    if (const std::optional<double> deadline = m_form.deadline(); deadline && all.size() > 1)
        shareOut(*deadline - eventTime() - waitSeconds(), all);
    return all;
}

std::optional<double> JobDraft::totalSeconds() const {
    double total = 0;
    for (const Member& member : members()) {
        if (!member.seconds) return std::nullopt;
        total += *member.seconds;
    }
    return total;
}

}  // namespace danlu
