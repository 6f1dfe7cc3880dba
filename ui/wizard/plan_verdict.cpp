#include "ui/wizard/plan_verdict.h"

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/media/presentation.h"

namespace danlu {
namespace {

using Verdict = std::pair<Tone, QString>;

QString describeRefusal(const std::string& key, const Message& refusal) {
    if (refusal.code != "setting_invalid") return say(refusal);
    const Message plain{"field_invalid", {{"expected", refusal.arguments.value("expected", Json(""))}}};
    return Tr::tr("%1: %2").arg(say(findSetting(key).label()), say(plain));
}

Verdict verdictOnSweep(const JobDraft& draft, const std::vector<JobDraft::Member>& members) {
    for (const JobDraft::Member& member : members) {
        if (member.refusal) return {Tone::Danger, Tr::tr("%1: %2").arg(member.name(), say(*member.refusal))};
    }
    const std::optional<double> seconds = draft.totalSeconds();
    if (!seconds) return {Tone::Neutral, Tr::tr("Working out what fits...")};
    return {Tone::Success, Tr::tr("All %1 jobs fit. Estimated time in all: %2, ending %3.")
                               .arg(QString::number(members.size()), formatDuration(*seconds),
                                    formatTimeIn(draft.waitSeconds() + *seconds))};
}

Verdict verdictOn(JobDraft& draft) {
    const LivePlan& planning = draft.plan();
    if (const auto& refusals = draft.form().refusals(); !refusals.empty())
        return {Tone::Danger, describeRefusal(refusals.begin()->first, refusals.begin()->second)};
    if (planning.error()) return {Tone::Danger, say(*planning.error())};
    if (planning.isWaiting() || !planning.report()) return {Tone::Neutral, Tr::tr("Working out what fits...")};
    const PlanReport& plan = *planning.report();
    if (!plan.chosen.fits) return {Tone::Danger, presentationOf(draft.form().medium()).wizard.misfitAdvice};
    if (plan.forecast && plan.forecast->missesTime)
        return {Tone::Warning, Tr::tr("It fits, but not even one step can be done in that time. Allow more.")};
    if (const std::vector<JobDraft::Member> members = draft.members(); members.size() > 1)
        return verdictOnSweep(draft, members);
    const std::optional<JobDraft::Estimate> estimate = draft.estimate();
    if (!estimate)
        return {Tone::Success,
                Tr::tr("It fits. Estimated time per step: %1.").arg(formatDuration(plan.chosen.stepSeconds))};
    return {Tone::Success, Tr::tr("It fits. Estimated time for %1 steps: %2.")
                               .arg(QString::number(estimate->steps), formatDuration(estimate->seconds))};
}

}  // namespace

void showPlanVerdict(Banner& banner, JobDraft& draft) {
    const auto [tone, text] = verdictOn(draft);
    banner.setMessage(tone, text);
}

}  // namespace danlu
