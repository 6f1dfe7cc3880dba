#include "runner/course/forecast.h"

#include <algorithm>

#include <cmath>
#include "job/course/time_limit.h"
#include "plan/report.h"
#include "runner/course/durations.h"
#include "runner/course/recipe.h"
#include "runner/course/result_files.h"
#include "runner/course/smaller_models.h"
#include "runner/course/time_checks.h"

namespace danlu {
namespace {

/// One network's training.
struct Stretch {
    const JobSetup* setup = nullptr;
    const Plan* plan = nullptr;
    const SampleSet* samples = nullptr;
    bool isFirst = true;

    /// All that comes before its first step.
    [[nodiscard]] TimeParts beginning() const {
        return {.start = plan->loadingSeconds + 2 * plan->roundSeconds,
                .encoding = isFirst ? plan->encodingSeconds : 0,
                .previews = isFirst && !plan->previewCard ? plan->previewSeconds : 0,
                .validation = isFirst ? plan->validationSeconds : 0};
    }
};

void addTo(TimeParts& sum, const TimeParts& more) {
    for (const auto part : {&TimeParts::start, &TimeParts::encoding, &TimeParts::training, &TimeParts::previews,
                            &TimeParts::validation, &TimeParts::saving, &TimeParts::exporting}) {
        sum.*part += more.*part;
    }
}

/// The time, steps and counts of a job of at most so many steps, within `seconds` if there is a limit.
JobForecast followThrough(const std::vector<Stretch>& stretches, int steps, std::optional<double> seconds) {
    JobForecast forecast;
    int from = 0;
    for (const Stretch& stretch : stretches) {
        const JobSetup& setup = *stretch.setup;
        const double before = forecast.time.total();
        addTo(forecast.time, stretch.beginning());
        const Durations durations = Durations::of(*stretch.plan);
        const int most = std::max(from + 1, setup.lastStepOfPart(steps));
        const Job job = seconds ? setup.job : setup.spacedFor(most - from, *stretch.plan);
        const Timetable timetable(job, *stretch.samples, stretch.plan->previewCard.has_value());
        int end = most;
        if (seconds) {
            const double left = *seconds * setup.shareOfTime() - forecast.time.total();
            end = timetable.lastStepWithin(left, from, most, durations);
            forecast.heldToTime |= end < most;
            forecast.missesTime |= end == from;
            end = std::max(end, from + 1);
        }
        addTo(forecast.time, timetable.timeBetween(from, end, durations));
        const Timetable::Counts counts = timetable.countsBetween(from, end);
        forecast.saves += counts.saves;
        forecast.previews += counts.previews + (counts.previews > 0 && stretch.isFirst ? 1 : 0);
        if (setup.part) forecast.parts.push_back({setup.part->name, end - from, forecast.time.total() - before});
        forecast.steps = from = end;
    }
    return forecast;
}

Json valuesInEffect(const JobSetup& setup, const SampleSet& samples, const JobForecast& forecast) {
    const Job& job = setup.job;
    const Timetable timetable(job, samples);
    const auto within = [&](int every) { return std::min<std::int64_t>(every, forecast.steps); };
    const int saveEvery = timetable.effectiveInterval(job.saveEvery);
    Json used{{"train.steps", forecast.steps},
              {"train.batch", job.draws.batch},
              {"train.save_every", saveEvery > 0 ? within(saveEvery) : forecast.steps},
              {"preview.every", job.previewEvery > 0 ? within(timetable.effectiveInterval(job.previewEvery)) : 0}};
    const auto addSize = [&](const std::string& section, const Bucket& size) {
        used.update(
            {{section + "frames", size.frames}, {section + "width", size.width}, {section + "height", size.height}});
    };
    if (!setup.file.has("data.frames")) return used;
    addSize("data.", samples.largest().bucket);
    used["data.frames"] =
        std::ranges::max(samples.training, {}, [](const Sample& each) { return each.bucket.frames; }).bucket.frames;
    if (job.previewEvery > 0) addSize("preview.", setup.task.generator->outline(setup.file, job.previewPrompts).size);
    return used;
}

JobForecast describeCourse(const std::vector<Stretch>& stretches) {
    const JobSetup& setup = *stretches.front().setup;
    const SampleSet& samples = *stretches.front().samples;
    JobForecast forecast = followThrough(stretches, setup.stepsToTrain(samples), setup.secondsAllowed());
    forecast.secondsWithoutDeadline =
        followThrough(stretches, setup.stepsToTrain(samples), TimeLimit::from(setup.file).seconds).time.total();
    forecast.warnings = timeWarnings(setup, samples, static_cast<double>(forecast.steps));
    for (const char* quality : kQualities) {
        const JobForecast other = followThrough(stretches, setup.stepsAt(quality, samples), std::nullopt);
        forecast.qualities.push_back({quality, other.steps, other.time.total()});
    }
    forecast.items = {.training = countItems(samples.training),
                      .validation = countItems(samples.validation),
                      .leftOut = samples.itemsLeftOut,
                      .samples = samples.epochLength(),
                      .assumed = !setup.file.has("data.path")};
    forecast.epochs = static_cast<double>(forecast.steps) / Timetable(setup.job, samples).stepsPerEpoch();
    forecast.used = valuesInEffect(setup, samples, forecast);
    for (const auto& [key, value] : setup.file.values().items()) {
        if (setup.given.value(key, Json()) != value) forecast.automatic.push_back(key);
    }
    forecast.results = expectedResults(setup);
    return forecast;
}

}  // namespace

NextPartOutlook lookAtNextPart(const JobSetup& setup, const SampleSet& samples) {
    JobSetup next = setup.outlineOfNextPart();
    const Plan plan = next.plan(samples);
    NextPartOutlook outlook{.plan = planReport(plan, next.job)};
    if (!plan.chosen.fits) return outlook;
    const Stretch stretch{&next, &plan, &samples, false};
    const int steps = setup.stepsToTrain(samples);
    const int from = steps == kEndlessSteps ? 0 : setup.lastStepOfPart(steps);
    outlook.seconds = stretch.beginning().total() +
                      Timetable(next.job, samples).timeBetween(from, steps, Durations::of(plan)).total();
    outlook.summary = {"plan.next_part",
                       {{"part", Message{"choice.train.part." + next.part.value().name}},
                        {"needed", outlook.plan.ranks.front().neededBytes},
                        {"seconds", std::round(100 * plan.chosen.stepSeconds) / 100}}};
    return outlook;
}

PlanReport forecastJob(JobSetup setup) {
    const SampleSet samples = setup.scan();
    Plan plan = setup.plan(samples);
    // Four bits cost quality, so a smaller model is offered before them.
    const auto takesFourBits = [](const PlanAdvice& advice) { return advice.reason.code == "plan.fits_in_nf4"; };
    if (!plan.chosen.fits && std::ranges::all_of(plan.advice, takesFourBits)) {
        if (const std::optional<PlanAdvice> smaller = adviseSmallerModel(setup))
            plan.advice.insert(plan.advice.begin(), *smaller);
    }
    PlanReport report = planReport(plan, setup.job);
    std::vector<Stretch> stretches{{&setup, &plan, &samples}};

    std::optional<JobSetup> second;
    std::optional<Plan> secondPlan;
    if (setup.hasNextPart() && plan.chosen.fits) {
        second = setup.outlineOfNextPart();
        secondPlan = second->plan(samples);
        stretches.push_back({&*second, &*secondPlan, &samples, false});
        const PlanReport other = planReport(*secondPlan, second->job);
        const std::int64_t diskBytes = report.diskBytes + other.diskBytes;
        if (!other.chosen.fits || other.ranks.front().neededBytes > report.ranks.front().neededBytes) report = other;
        report.diskBytes = diskBytes;
    }
    report.job = setup.file.values();
    if (report.chosen.fits) report.forecast = describeCourse(stretches);
    if (report.forecast && (setup.file.has("data.path") || setup.job.steps || report.forecast->heldToTime)) {
        report.steps = report.forecast->steps;
    } else if (!fillsItsHours(setup.file) && (setup.file.has("data.path") || setup.job.steps)) {
        report.steps = setup.stepsToTrain(samples);
    }
    return report;
}

}  // namespace danlu
