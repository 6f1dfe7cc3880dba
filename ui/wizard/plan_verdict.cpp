#include "ui/wizard/plan_verdict.h"

#include <algorithm>

#include "app/format.h"
#include "app/machines/machine_words.h"
#include "app/preferences/language.h"
#include "protocol/events.h"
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

/// Empty if every device has memory to spare, or if the planner has only spent what was free on speed.
QString describeTightness(const PlanReport& plan) {
    constexpr double kLeastSpareShare = 0.02;
    const auto isTight = [](const RankMemory& rank) {
        return static_cast<double>(rank.neededBytes) > (1 - kLeastSpareShare) * static_cast<double>(rank.budgetBytes);
    };
    const auto tight = std::ranges::find_if(plan.ranks, isTight);
    const auto isLeaner = [&](const PlanOption& other) {
        return other.fits && other.peakBytes < plan.chosen.peakBytes;
    };
    if (tight == plan.ranks.end() || std::ranges::any_of(plan.alternatives, isLeaner)) return {};
    return Tr::tr("Only %1 is to spare, so close other programs. If memory runs out, Danlu tries a leaner plan.")
        .arg(formatSize(tight->budgetBytes - tight->neededBytes));
}

/// Empty unless the deadline leaves less than even the quality "quick" would take.
QString describeHaste(const JobDraft::Member& member) {
    const double share = member.seconds.value_or(0) / std::max(member.secondsWithoutDeadline, 1e-3);
    if (member.secondsWithoutDeadline == 0 || share >= 0.5) return {};
    return Tr::tr("Done by leaves only %1% of the time that this needs, so the result may be weak.")
        .arg(static_cast<int>(100 * share));
}

QString describeLateStart(const JobDraft& draft, double deadline) {
    if (deadline <= eventTime()) return Tr::tr("The time under Done by has passed. Choose a later one.");
    const QString words = draft.downloadSeconds() + draft.transferSeconds() > draft.queueSeconds()
                              ? Tr::tr("The download is predicted to last until %1, past the time under Done by.")
                              : Tr::tr("The devices are predicted to be busy until %1, past the time under Done by.");
    return words.arg(formatTimeIn(draft.waitSeconds()));
}

Verdict verdictOnTime(const JobDraft& draft, const PlanReport& plan) {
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

/// For one that has never been seen.
Verdict verdictOnMachine(const ListedMachine& machine) {
    if (const std::optional<SetupProgress>& setup = machine.setupProgress())
        return {Tone::Neutral, Tr::tr("%1: %2").arg(machine.name(), describeSetup(*setup))};
    const std::optional<Message> problem = machine.problem();
    if (!problem || machine.state() == RemoteHost::State::Connecting)
        return {Tone::Neutral, Tr::tr("Looking at %1...").arg(machine.name())};
    return {Tone::Danger, Tr::tr("%1: %2").arg(machine.name(), say(*problem))};
}

Verdict verdictOn(JobDraft& draft) {
    const LivePlan& planning = draft.plan();
    if (const auto& refusals = draft.form().refusals(); !refusals.empty())
        return {Tone::Danger, describeRefusal(refusals.begin()->first, refusals.begin()->second)};
    if (const std::optional<double> deadline = draft.form().deadline(); deadline && draft.wouldStartTooLate())
        return {Tone::Danger, describeLateStart(draft, *deadline)};
    if (draft.awaitsMachine()) return verdictOnMachine(*draft.machine());
    if (planning.error()) return {Tone::Danger, say(*planning.error())};
    if (planning.isWaiting() || !planning.report()) return {Tone::Neutral, Tr::tr("Working out what fits...")};
    const PlanReport& plan = *planning.report();
    if (!plan.chosen.fits) return {Tone::Danger, presentationOf(draft.form().medium()).wizard.misfitAdvice};
    if (const std::optional<Message>& refusal = draft.shipment().error()) return {Tone::Danger, say(*refusal)};
    auto [tone, text] = verdictOnTime(draft, plan);
    if (tone != Tone::Success) return {tone, text};
    QStringList cautions{describeTightness(plan), describeHaste(draft.members().front()),
                         plan.forecast ? sayAll(plan.forecast->warnings) : QString()};
    cautions.removeAll(QString());
    return {cautions.isEmpty() ? tone : Tone::Warning, (QStringList{text} + cautions).join('\n')};
}

}  // namespace

void showPlanVerdict(Banner& banner, JobDraft& draft) {
    const auto [tone, text] = verdictOn(draft);
    banner.setMessage(tone, text);
}

}  // namespace danlu
