#include "app/jobs/job_progress.h"

#include <algorithm>
#include <cmath>

#include "app/jobs/plan_view.h"

namespace danlu {
namespace {

constexpr double kSmoothing = 0.05;
constexpr std::size_t kMostWarnings = 100;

/// Events may come from another machine, which must not point the window at files outside the job's folder.
fs::path confined(const fs::path& path) {
    return path.is_relative() && std::ranges::count(path, "..") == 0 ? path
                                                                     : path.filename().replace_extension(".outside");
}

void addEvent(JobProgress& job, const RunStarted& event) {
    const int from = event.fromStep;
    job.totalSteps = event.steps;
    job.medium = event.medium;
    job.part = event.part;
    job.secondPartFrom = event.partFromStep.value_or(0);
    if (job.outcome != JobProgress::Outcome::None) job.beginRun();
    job.phase = {};
    ++job.runs;
    job.step = job.resumedAt = job.savedStep = from;
    // The run repeats whatever came after its checkpoint.
    job.firstOfRun.reset();
    job.rehearsedSeconds.reset();
    job.heldSeconds.reset();
    job.timeSplit = {};
    for (Curve* curve : {&job.loss, &job.smoothedLoss, &job.validationLoss, &job.accuracy, &job.smoothedAccuracy,
                         &job.validationAccuracy, &job.learningRate, &job.gradientNorm, &job.seconds}) {
        curve->dropAfter(from);
    }
    for (Curve& curve : job.peakBytes) curve.dropAfter(from);
    for (auto& [index, byStep] : job.previews) byStep.erase(byStep.upper_bound(from), byStep.end());
    std::erase_if(job.previews, [](const auto& entry) { return entry.second.empty(); });
}

/// The steps up to `from` were another network's.
void appendWithSmoothing(Curve& raw, Curve& smooth, int from, int step, double value) {
    const int earlier = std::clamp(step - from - 1, 0, static_cast<int>(raw.points().size()));
    // The window is a quarter of the steps so far until it reaches its full length, so the first fall shows on time.
    const double weight = std::max(kSmoothing, 4.0 / (earlier + 4));
    double smoothed = earlier == 0 ? value : smooth.points().back().value;
    if (!std::isnan(value)) smoothed = std::isnan(smoothed) ? value : std::lerp(smoothed, value, weight);
    raw.append(step, value);
    smooth.append(step, smoothed);
}

void addEvent(JobProgress& job, const Validated& event) {
    if (!std::isnan(event.loss)) job.validationLoss.append(event.step, event.loss);
    if (event.accuracy) job.validationAccuracy.append(event.step, *event.accuracy);
    if (event.best) job.markedBest = event.step;
}

void addEvent(JobProgress& job, const StepFinished& event) {
    const int step = event.step;
    appendWithSmoothing(job.loss, job.smoothedLoss, job.secondPartFrom, step, event.loss);
    if (event.accuracy)
        appendWithSmoothing(job.accuracy, job.smoothedAccuracy, job.secondPartFrom, step, *event.accuracy);
    job.learningRate.append(step, event.learningRate);
    job.gradientNorm.append(step, event.gradNorm);
    job.seconds.append(step, event.seconds);
    job.timeSplit.compute += std::max(0.0, event.seconds - event.communicationSeconds - event.dataSeconds);
    job.timeSplit.communication += event.communicationSeconds;
    job.timeSplit.data += event.dataSeconds;
    job.peakBytes.resize(std::max(job.peakBytes.size(), event.peakBytes.size()));
    for (std::size_t device = 0; device < event.peakBytes.size(); ++device)
        job.peakBytes[device].append(step, static_cast<double>(event.peakBytes[device]));
    if (!job.firstOfRun) job.firstOfRun = job.latest;
    if (event.steps > 0) job.totalSteps = event.steps;
    job.heldSeconds = event.secondsLeft;
    job.step = step;
    job.phase = {};
}

void addEvent(JobProgress& job, const PreviewSaved& event) {
    const PictureFacts picture = event.file.picture.value_or(PictureFacts());
    job.previews[event.index][event.step] = {QString::fromStdString(event.prompt),
                                             {.path = job.root / confined(event.file.path),
                                              .size = {picture.width, picture.height},
                                              .frames = picture.frames,
                                              .fps = picture.fps.value_or(0)},
                                             event.reference ? job.root / confined(*event.reference) : fs::path()};
}

void addEvent(JobProgress& job, const Warned& event) {
    // A run may warn before its `started` event, and repeats that event when it falls back to a checkpoint.
    if (job.outcome != JobProgress::Outcome::None) job.beginRun();
    std::erase(job.warnings, event.message);
    if (job.warnings.size() == kMostWarnings) job.warnings.erase(job.warnings.begin());
    job.warnings.push_back(event.message);
}

void addEvent(JobProgress& job, const PlanReport& plan) {
    job.plan = withDistinctDeviceNames(plan);
    // Release 0.1 gave the medium only here.
    if (plan.medium) job.medium = plan.medium;
}

void addEvent(JobProgress& job, const PhaseProgress& event) {
    job.phase = event;
}

void addEvent(JobProgress& job, const CheckpointSaved& event) {
    job.savedStep = event.step;
}

void addEvent(JobProgress& job, const Rehearsed& event) {
    job.rehearsedSeconds = event.stepSeconds;
}

void addEvent(JobProgress& job, const RunFailed& event) {
    job.error = event.message;
    job.outcome = JobProgress::Outcome::Failed;
}

void addEvent(JobProgress& job, const RunStopped& /*event*/) {
    job.outcome = JobProgress::Outcome::Stopped;
}

void addEvent(JobProgress& job, const RunFinished& event) {
    job.exported = event.path;
    job.named = event.named;
    job.exportedSteps = event.fromSteps.empty() ? std::vector{job.step} : event.fromSteps;
    job.outcome = JobProgress::Outcome::Finished;
}

}  // namespace

void JobProgress::apply(const TimedEvent& timed) {
    if (firstTime == 0) firstTime = timed.time;
    // A warning may come before its run's `started`, and so after hours of rest.
    if (!std::holds_alternative<Warned>(timed.event)) {
        const bool goesOn = runs > 0 && outcome == Outcome::None && !std::holds_alternative<RunStarted>(timed.event);
        if (goesOn && lastTime > 0) elapsed += std::max(0.0, timed.time - lastTime);
        lastTime = timed.time;
    }
    if (const auto* finished = std::get_if<StepFinished>(&timed.event)) latest = {finished->step, timed.time};
    std::visit([this](const auto& event) { addEvent(*this, event); }, timed.event);
}

void JobProgress::beginRun() {
    phase = {};
    firstOfRun.reset();
    rehearsedSeconds.reset();
    warnings.clear();
    outcome = Outcome::None;
    error.reset();
    exported.clear();
    named.clear();
    exportedSteps.clear();
}

std::optional<Curve::Point> JobProgress::best(const std::map<int, fs::path>& checkpoints) const {
    std::optional<Curve::Point> lowest;
    if (validationLoss.empty()) return lowest;
    for (const auto& [saved, folder] : checkpoints) {
        if (saved <= secondPartFrom) continue;
        const Curve::Point& point = validationLoss.nearest(saved);
        if (point.step == saved && saved == markedBest) return point;
        if (point.step == saved && (!lowest || point.value < lowest->value)) lowest = point;
    }
    return lowest;
}

std::optional<double> JobProgress::stepSeconds() const {
    return firstOfRun ? seconds.points().back().value : rehearsedSeconds;
}

std::optional<double> JobProgress::secondsPerStep() const {
    if (loss.empty() || elapsed <= 0) return std::nullopt;
    return elapsed / static_cast<double>(loss.points().size());
}

std::optional<double> JobProgress::secondsLeft() const {
    if (heldSeconds && step < totalSteps) return heldSeconds;
    const int steps = firstOfRun ? latest.step - firstOfRun->step : 0;
    const std::optional<double> pace = steps > 0 ? (latest.time - firstOfRun->time) / steps : stepSeconds();
    if (!pace || step >= totalSteps) return std::nullopt;
    return *pace * (totalSteps - step);
}

}  // namespace danlu
