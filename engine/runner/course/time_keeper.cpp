#include "runner/course/time_keeper.h"

#include <algorithm>
#include <cmath>

#include "job/safekeeping.h"
#include "runner/course/recipe.h"
#include "runner/course/time_checks.h"
#include "train/optimizers/learning_rate.h"

namespace danlu {
namespace {

constexpr int kPaceVersion = 1;
/// The run aims to end this much early, since the last steps and the export may take longer than expected.
constexpr double kMarginShare = 0.03;
constexpr double kLargestMarginSeconds = 300;
/// The clock does not see the system load the program and end it.
constexpr double kUnseenSeconds = 2;
/// The end moves only if it is off by this share of the steps that are left, so the record stays short.
constexpr double kEndTolerance = 0.03;
/// A step's time is a mean over about this many, since buckets differ.
constexpr int kStepsAveraged = 50;

fs::path paceRecord(const JobFolder& folder) {
    return folder.root() / ".pace.json";
}

/// By the step after which a network begins. A damaged record only costs the replay of steps that no checkpoint holds.
Json readPaces(const JobFolder& folder) {
    if (!nameIsTaken(paceRecord(folder))) return Json::object();
    const Json record = Json::parse(readFile(paceRecord(folder)), nullptr, false);
    const bool isKnown = record.is_object() && record.value("version", Json()) == kPaceVersion;
    return isKnown && record.value("parts", Json()).is_object() ? record["parts"] : Json::object();
}

}  // namespace

TimeKeeper::TimeKeeper(const PreparedJob& prepared, JobChannel& channel, RunClock clock,
                       const std::optional<Checkpoint>& checkpoint)
    : m_prepared(&prepared),
      m_channel(&channel),
      m_clock(std::move(clock)),
      m_limit(TimeLimit::from(prepared.setup.file)),
      m_timetable(prepared.job(), prepared.samples, prepared.deployment.plan().previewCard.has_value()),
      m_durations(Durations::of(prepared.deployment.plan())),
      m_end(prepared.lastStep) {
    if (!m_limit.isSet()) return;
    const int step = checkpoint ? checkpoint->step() : prepared.setup.firstStep();
    const Json notes = checkpoint ? checkpoint->notes().value("pace", Json::object()) : Json::object();
    m_spentBefore = notes.value("seconds", prepared.setup.part ? prepared.setup.part->secondsBefore : 0);
    m_durations = notes.value("durations", m_durations);

    const Processes& processes = prepared.deployment.processes();
    const bool isLate = checkDeadline(prepared.setup, checkpoint, m_clock.calendar(), processes);
    if (isLate) m_limit.deadline.reset();
    m_decisions = processes.exchange("pace", recall(notes, step)).front();
    if (const Decision* decision = decisionAfter(step)) m_end = decision->end;
    if (isLate && step < m_end)
        channel.warn({"deadline_passed", {{"time", prepared.setup.file.at("train.finish_by")}}});

    const Json earlier = notes.value("decisions", Json::array());
    if (earlier.empty() || earlier.back().at("end") != step || step >= m_end) return;
    // What the margin left over is no time to train in.
    const Json& was = notes.at("terms");
    const bool ranOutOfHours = was.at("most_steps") > step && was.at("finish_by").is_null();
    if (ranOutOfHours && m_limit.seconds && terms().at("hours") <= was.at("hours"))
        throw InputError("time_used_up", {{"step", step}});
}

Json TimeKeeper::terms() const {
    const Json& values = m_prepared->setup.file.values();
    return {{"hours", values.value("train.hours", Json())},
            {"finish_by", values.value("train.finish_by", Json())},
            {"most_steps", m_prepared->lastStep}};
}

Json TimeKeeper::recall(const Json& notes, int step) const {
    // Under other terms the schedule is laid out anew, as it is for a job that is given more steps.
    Json held = notes.value("terms", Json()) == terms() ? notes.at("decisions") : Json::array();
    // Repeating lost steps at their old pace could miss a deadline.
    if (m_limit.deadline) return held;
    const Json stored = readPaces(m_channel->folder()).value(std::to_string(m_prepared->setup.firstStep()), Json());
    if (!stored.is_object() || stored.value("terms", Json()) != terms() ||
        stored.value("settings", Json()) != m_prepared->provenance.record().at("settings")) {
        return held;
    }
    try {
        std::vector<Decision> before = stored.at("decisions");
        std::erase_if(before, [&](const Decision& decision) { return decision.step >= step; });
        return Json(before) == held ? stored.at("decisions") : held;
    } catch (const Json::exception&) {
        return held;
    }
}

void TimeKeeper::record() const try {
    const JobFolder& folder = m_channel->folder();
    Json parts = readPaces(folder);
    parts[std::to_string(m_prepared->setup.firstStep())] = {
        {"terms", terms()}, {"settings", m_prepared->provenance.record().at("settings")}, {"decisions", m_decisions}};
    writeFileAtomically(paceRecord(folder), toLine({{"version", kPaceVersion}, {"parts", parts}}));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): a full disk is for the next save to meet.
}

const TimeKeeper::Decision* TimeKeeper::decisionAfter(int step) const {
    const auto later = std::ranges::upper_bound(m_decisions, step, {}, &Decision::step);
    return later == m_decisions.begin() ? nullptr : &*std::prev(later);
}

double TimeKeeper::progressBefore(int step, const Decision& decision) const {
    const int from = std::max(decision.step, m_prepared->setup.firstStep() + m_prepared->job().rate.warmupSteps);
    const double share = static_cast<double>(std::max(0, step - 1 - from)) / std::max(1, decision.end - from);
    return decision.progress + (1 - decision.progress) * share;
}

double TimeKeeper::learningRate(int step) const {
    const RateSettings& rate = m_prepared->job().rate;
    const int first = m_prepared->setup.firstStep();
    const Decision* decision = decisionAfter(step - 1);
    if (decision == nullptr) return learningRateAt(rate, step - first, m_end - first);
    return learningRateAfter(rate, step - first, progressBefore(step, *decision));
}

std::optional<double> TimeKeeper::secondsLeft(int step) const {
    if (!m_limit.isSet() && !m_prepared->setup.hasNextPart()) return std::nullopt;
    const double own = m_timetable.timeBetween(step, m_end, m_durations).total();
    // The plan will be as far off for the next network as it is for this one.
    const double miss = m_durations.step / m_prepared->deployment.plan().chosen.stepSeconds;
    const double both = own + (m_prepared->nextPartSeconds * miss);
    return std::max(own, std::min(both, m_limit.left(spent(), m_clock.calendar()).value_or(both)));
}

void TimeKeeper::expect(double stepSeconds) {
    m_durations.step = stepSeconds;
    m_measured = 0;
    m_mark.reset();
}

void TimeKeeper::measure(double Durations::* kind, const std::function<void()>& work) {
    const double begin = m_clock.running();
    work();
    const double seconds = m_clock.running() - begin;
    m_durations.*kind = seconds;
    if (m_mark) m_mark->second += seconds;
    // The last save is also waited for, and then read again for the export.
    if (kind == &Durations::save) m_durations.exporting = m_prepared->deployment.plan().exportSeconds + 2 * seconds;
}

void TimeKeeper::noteStep(int step) {
    const double now = m_clock.running();
    if (m_mark && m_mark->first + 1 == step) {
        m_measured = std::min(m_measured + 1, kStepsAveraged);
        m_durations.step = std::lerp(m_durations.step, now - m_mark->second, 1.0 / m_measured);
    }
    m_mark = {step, now};
}

double TimeKeeper::timeLeft() const {
    const double used = spent();
    const double whole = used + m_limit.left(used, m_clock.calendar()).value_or(0);
    const double margin = std::min(kMarginShare * whole, kLargestMarginSeconds) + kUnseenSeconds;
    return whole * m_prepared->setup.shareOfTime() - margin - used;
}

int TimeKeeper::proposeEnd(int step) const {
    const int most = m_prepared->lastStep;
    const int end = m_timetable.lastStepWithin(timeLeft(), step, most, m_durations);
    if (m_decisions.empty() && end == step) m_channel->warn(Message{"time_too_short"});
    const bool isNear = !m_decisions.empty() && end < most && std::abs(end - m_end) <= kEndTolerance * (m_end - step);
    return isNear ? m_end : std::max(end, step + 1);
}

void TimeKeeper::decide(int step) {
    noteStep(step);
    const Decision* current = decisionAfter(step);
    if (current != nullptr) m_end = current->end;
    if (!m_limit.isSet() || (!m_decisions.empty() && step <= m_decisions.back().step)) return;

    const Processes& processes = m_prepared->deployment.processes();
    const int end = processes.exchange("end", proposeEnd(step)).front();
    // The last step is always recorded, so that a replay never asks the clock.
    if (current != nullptr && end == m_end && end > step + 1) return;
    if (step == 0) {
        const double steps = end / m_prepared->setup.shareOfTime();
        if (const auto warning = overfittingWarning(m_prepared->setup, m_prepared->samples, steps))
            m_channel->warn(*warning);
    }
    const Decision whole{.step = m_prepared->setup.firstStep(), .end = end};
    m_decisions.push_back({step, end, progressBefore(step + 1, current != nullptr ? *current : whole)});
    m_end = end;
    if (processes.leads()) record();
    if (end == step + 1 && end < m_prepared->lastStep && m_prepared->steps < kEndlessSteps)
        m_channel->warn({"time_ends_job", {{"step", end}, {"steps", m_prepared->lastStep}}});
}

void TimeKeeper::addNotes(Json& notes, int step) const {
    if (!m_limit.isSet() && m_decisions.empty()) return;
    std::vector<Decision> before = m_decisions;
    std::erase_if(before, [&](const Decision& decision) { return decision.step >= step; });
    notes["pace"] = {{"terms", terms()}, {"seconds", spent()}, {"durations", m_durations}, {"decisions", before}};
}

}  // namespace danlu
