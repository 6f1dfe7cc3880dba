#include "app/jobs/job_progress.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace danlu {
namespace {

constexpr double kSmoothing = 0.05;
constexpr std::size_t kMostWarnings = 100;

void addStart(JobProgress& job, const Json& event) {
    const int from = event.value("from_step", 0);
    job.totalSteps = event.value("steps", job.totalSteps);
    if (job.outcome != JobProgress::Outcome::None) job.beginRun();
    job.phase = {};
    ++job.runs;
    job.step = job.resumedAt = job.savedStep = from;
    // The run repeats whatever came after its checkpoint.
    job.firstOfRun.reset();
    job.rehearsedSeconds.reset();
    job.timeSplit = {};
    for (Curve* curve : {&job.loss, &job.smoothedLoss, &job.validationLoss, &job.accuracy, &job.smoothedAccuracy,
                         &job.validationAccuracy, &job.learningRate, &job.gradientNorm, &job.seconds}) {
        curve->dropAfter(from);
    }
    for (Curve& curve : job.peakBytes) curve.dropAfter(from);
    for (auto& [index, byStep] : job.previews) byStep.erase(byStep.upper_bound(from), byStep.end());
    std::erase_if(job.previews, [](const auto& entry) { return entry.second.empty(); });
}

double numberAt(const Json& event, const char* key) {
    const auto found = event.find(key);
    return found != event.end() && found->is_number() ? found->get<double>() : std::numeric_limits<double>::quiet_NaN();
}

void appendWithSmoothing(Curve& raw, Curve& smooth, int step, double value) {
    // The window is a quarter of the steps so far until it reaches its full length, so the first fall shows on time.
    const double weight = std::max(kSmoothing, 4.0 / static_cast<double>(raw.points().size() + 4));
    double smoothed = raw.empty() ? value : smooth.points().back().value;
    if (!std::isnan(value)) smoothed = std::isnan(smoothed) ? value : std::lerp(smoothed, value, weight);
    raw.append(step, value);
    smooth.append(step, smoothed);
}

void addValidation(JobProgress& job, const Json& event) {
    for (const auto& [key, curve] : {std::pair("loss", &job.validationLoss), {"accuracy", &job.validationAccuracy}}) {
        if (const double value = numberAt(event, key); !std::isnan(value)) curve->append(event.value("step", 0), value);
    }
    if (event.value("best", false)) job.markedBest = event.value("step", 0);
}

void addTimeSplit(JobProgress::TimeSplit& split, const Json& event) {
    // Older engines did not measure it.
    if (!event.contains("communication_seconds")) return;
    const double communication = event.at("communication_seconds").get<double>();
    const double data = event.value("data_seconds", 0.0);
    split.compute += std::max(0.0, event.value("seconds", 0.0) - communication - data);
    split.communication += communication;
    split.data += data;
}

void addStep(JobProgress& job, const Json& event) {
    const int step = event.at("step").get<int>();
    const std::vector<std::int64_t> peaks =
        event.contains("peak_bytes") ? readPeaks(event.at("peak_bytes")) : std::vector<std::int64_t>();
    appendWithSmoothing(job.loss, job.smoothedLoss, step, numberAt(event, "loss"));
    if (event.contains("accuracy"))
        appendWithSmoothing(job.accuracy, job.smoothedAccuracy, step, numberAt(event, "accuracy"));
    job.learningRate.append(step, numberAt(event, "learning_rate"));
    job.gradientNorm.append(step, numberAt(event, "grad_norm"));
    job.seconds.append(step, event.value("seconds", 0.0));
    addTimeSplit(job.timeSplit, event);
    job.peakBytes.resize(std::max(job.peakBytes.size(), peaks.size()));
    for (std::size_t device = 0; device < peaks.size(); ++device)
        job.peakBytes[device].append(step, static_cast<double>(peaks[device]));
    job.latest = {step, event.value("time", 0.0)};
    if (!job.firstOfRun) job.firstOfRun = job.latest;
    job.totalSteps = event.value("steps", job.totalSteps);
    job.step = step;
    job.phase = {};
}

void addPreview(JobProgress& job, const Json& event) {
    const int step = event.at("step").get<int>();
    JobProgress::Preview preview{QString::fromStdString(event.value("prompt", "")),
                                 {.path = event.at("path").get<std::string>(),
                                  .size = {event.value("width", 0), event.value("height", 0)},
                                  .frames = event.value("frames", 1),
                                  .fps = event.value("fps", 0.0)},
                                 event.value("reference", "")};
    job.previews[event.value("index", 0)][step] = std::move(preview);
}

void addWarning(JobProgress& job, const Message& warning) {
    // A run may warn before its `started` event, and repeats that event when it falls back to a checkpoint.
    if (job.outcome != JobProgress::Outcome::None) job.beginRun();
    std::erase(job.warnings, warning);
    if (job.warnings.size() == kMostWarnings) job.warnings.erase(job.warnings.begin());
    job.warnings.push_back(warning);
}

void addEvent(JobProgress& job, const Json& event) {
    const std::string name = event.value("event", "");
    if (job.firstTime == 0) job.firstTime = event.value("time", 0.0);
    if (name == "step") {
        addStep(job, event);
    } else if (name == "started") {
        addStart(job, event);
    } else if (name == "preview") {
        addPreview(job, event);
    } else if (name == "progress") {
        job.phase = {event.value("phase", ""), event.value("done", std::int64_t{0}),
                     event.value("total", std::int64_t{0})};
    } else if (name == "plan") {
        job.plan = readPlan(event);
    } else if (name == "checkpoint") {
        job.savedStep = event.value("step", job.savedStep);
    } else if (name == "validation") {
        addValidation(job, event);
    } else if (name == "rehearsal") {
        job.rehearsedSeconds = event.at("step_seconds").get<double>();
    } else if (name == "warning") {
        addWarning(job, event.get<Message>());
    } else if (name == "error") {
        job.error = event.get<Message>();
        job.outcome = JobProgress::Outcome::Failed;
    } else if (name == "stopped") {
        job.outcome = JobProgress::Outcome::Stopped;
    } else if (name == "finished") {
        job.exported = event.value("path", "export");
        job.exportedSteps = event.value("from_steps", std::vector{job.step});
        job.outcome = JobProgress::Outcome::Finished;
    }
}

}  // namespace

void JobProgress::apply(const Json& event) {
    try {
        addEvent(*this, event);
    } catch (const Json::exception& damage) {
        qWarning("Skipped a damaged event: %s", damage.what());
    }
}

void JobProgress::beginRun() {
    phase = {};
    firstOfRun.reset();
    rehearsedSeconds.reset();
    warnings.clear();
    outcome = Outcome::None;
    error.reset();
    exported.clear();
    exportedSteps.clear();
}

std::optional<Curve::Point> JobProgress::best(const std::map<int, fs::path>& checkpoints) const {
    std::optional<Curve::Point> lowest;
    if (validationLoss.empty()) return lowest;
    for (const auto& [saved, folder] : checkpoints) {
        const Curve::Point& point = validationLoss.nearest(saved);
        if (point.step == saved && saved == markedBest) return point;
        if (point.step == saved && (!lowest || point.value < lowest->value)) lowest = point;
    }
    return lowest;
}

std::optional<double> JobProgress::stepSeconds() const {
    return firstOfRun ? seconds.points().back().value : rehearsedSeconds;
}

std::optional<double> JobProgress::secondsLeft() const {
    const int steps = firstOfRun ? latest.step - firstOfRun->step : 0;
    const std::optional<double> pace = steps > 0 ? (latest.time - firstOfRun->time) / steps : stepSeconds();
    if (!pace || step >= totalSteps) return std::nullopt;
    return *pace * (totalSteps - step);
}

}  // namespace danlu
