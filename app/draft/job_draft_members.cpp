#include <algorithm>
#include <cmath>

#include "app/draft/job_draft.h"
#include "app/format.h"
#include "job/course/time_limit.h"
#include "protocol/events.h"

// The jobs that a JobDraft makes, and the time that they take.

namespace danlu {

QString JobDraft::Member::name() const {
    return toQString(fs::path(job.values().value("output", "")).filename());
}

void JobDraft::setWait(double seconds) {
    // The queue's estimate moves with every step of the running job.
    constexpr double kNoticeable = 120;
    if (std::abs(seconds - m_wait) < kNoticeable && (seconds > 0) == (m_wait > 0)) return;
    m_wait = seconds;
    if (m_form.deadline()) replan();
}

JobFile JobDraft::asPlanned(JobFile member, std::size_t memberCount) const {
    for (const auto& entry : m_form.sweep()) {
        if (leavesPlanAlone(entry.first)) member.set(entry.first, m_form.job().at(entry.first));
    }
    if (m_form.fixes("output")) member.set("output", m_form.job().at("output"));
    if (const std::optional<double> deadline = m_form.deadline(); deadline && (memberCount > 1 || m_wait > 0)) {
        // The engine ignores a deadline that has passed, and here the user has to hear of it.
        const double share = std::max(30.0, (*deadline - eventTime() - m_wait) / static_cast<double>(memberCount));
        member.set("train.finish_by", deadlineText(eventTime() + share));
    }
    return member;
}

std::vector<JobDraft::Member> JobDraft::members() const {
    const std::vector<JobFile> jobs = variationsOf(m_form.job(), m_form.sweep());
    const EngineAnswer<PlanReport> first{m_plan.report(), m_plan.error()};
    const int stepsBehind = m_form.origin().value_or(JobForm::Origin()).step;
    std::vector<Member> all;
    for (const JobFile& job : jobs) {
        const std::size_t index = all.size();
        Member& member = all.emplace_back(Member{job});
        if (const std::optional<double> deadline = m_form.deadline(); deadline && index + 1 < jobs.size()) {
            const double share = static_cast<double>(index + 1) / static_cast<double>(jobs.size());
            member.job.set("train.finish_by", deadlineText(std::lerp(eventTime() + m_wait, *deadline, share)));
        }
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
        const double shareLeft = 1 - (stepsBehind / std::max(1.0, static_cast<double>(forecast.steps)));
        member.seconds =
            (forecast.time.total() - (sharesCache ? forecast.time.encoding : 0)) * std::max(0.0, shareLeft);
    }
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
