#include "runner/course/durations.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "prepare/schedule.h"
#include "tasks/sample_source.h"

namespace danlu {
namespace {

double meanStepsPerEpoch(const Job& job, const SampleSet& samples) {
    // Under a bucket table, epochs differ in length.
    constexpr int kEpochs = 8;
    if (!samples.training.front().chance) return static_cast<double>(samples.epochLength()) / job.draws.batch;
    return static_cast<double>(SampleSchedule(samples, job.draws, job.seed).stepsIn(kEpochs)) / kEpochs;
}

}  // namespace

Durations Durations::of(const Plan& plan) {
    // While the last preview is made, another card may still be at the one before.
    const double preview = std::max(plan.previewSeconds, plan.previewCard ? plan.previewCard->seconds : 0);
    return {plan.chosen.stepSeconds, plan.savingSeconds, plan.validationSeconds, preview, plan.exportSeconds};
}

Timetable::Timetable(const Job& job, const SampleSet& samples, bool previewsAside)
    : m_stepsPerEpoch(meanStepsPerEpoch(job, samples)),
      m_byEpochs(job.validateEveryEpochs > 0 ? std::max(1.0, m_stepsPerEpoch * job.validateEveryEpochs) : 0),
      m_saveEvery(job.saveEvery),
      m_validateEvery(job.validateEvery),
      m_previewEvery(job.previewEvery),
      m_validates(!samples.validation.empty()),
      m_previewsAside(previewsAside) {}

int Timetable::effectiveInterval(int every) const {
    const auto byEpochs = static_cast<int>(std::lround(m_byEpochs));
    return every > 0 && byEpochs > 0 ? std::min(every, byEpochs) : std::max(every, byEpochs);
}

Timetable::Counts Timetable::countsBetween(std::int64_t from, std::int64_t end) const {
    if (end <= from) return {};
    // Of the steps before the last, which has all the periodic work anyway.
    const auto due = [&](double every) -> std::int64_t {
        if (every <= 0) return 0;
        return std::llround(std::floor(static_cast<double>(end - 1) / every) -
                            std::floor(static_cast<double>(from) / every));
    };
    const auto withLast = [&](std::int64_t count) { return std::min(count + due(m_byEpochs) + 1, end - from); };
    const std::int64_t both =
        due(static_cast<double>(std::lcm<std::int64_t, std::int64_t>(m_saveEvery, m_validateEvery)));
    return {.saves = withLast(due(m_saveEvery)),
            .validations = m_validates ? withLast(due(m_saveEvery) + due(m_validateEvery) - both) : 0,
            .previews = m_previewEvery > 0 ? withLast(due(m_previewEvery)) : 0};
}

TimeParts Timetable::timeBetween(std::int64_t from, std::int64_t end, const Durations& durations) const {
    const Counts counts = countsBetween(from, end);
    const std::int64_t previews = m_previewsAside ? std::min<std::int64_t>(counts.previews, 1) : counts.previews;
    return {.training = static_cast<double>(end - from) * durations.step,
            .previews = static_cast<double>(previews) * durations.preview,
            .validation = static_cast<double>(counts.validations) * durations.validation,
            .saving = static_cast<double>(counts.saves) * durations.save,
            .exporting = durations.exporting};
}

int Timetable::lastStepWithin(double seconds, int from, int most, const Durations& durations) const {
    return largestThat(from, most, [&](int end) { return timeBetween(from, end, durations).total() <= seconds; });
}

}  // namespace danlu
