#include "runner/course/time_checks.h"

#include <cmath>

#include "base/error.h"
#include "job/course/time_limit.h"
#include "train/checkpoints/checkpoint_store.h"

namespace danlu {
namespace {

/// Of the steps of the quality "best", which are already twice the usual.
constexpr double kOverfittingFactor = 1.5;

bool isPastDeadline(const JobSetup& setup, double now) {
    const std::optional<double> deadline = TimeLimit::from(setup.file).deadline;
    return deadline && *deadline <= now;
}

Message aboutDeadline(const char* code, const JobSetup& setup) {
    return {code, {{"time", setup.file.at("train.finish_by")}}};
}

}  // namespace

bool checkDeadline(const JobSetup& setup, const std::optional<Checkpoint>& checkpoint, double now,
                   const Processes& processes) {
    if (!setup.file.has("train.finish_by")) return false;
    // The processes' clocks differ.
    const bool isLate = processes.exchange("late", isPastDeadline(setup, now)).front();
    const Json trainedUnder =
        checkpoint ? checkpoint->notes().value(Json::json_pointer("/pace/terms/finish_by"), Json()) : Json();
    if (isLate && setup.firstStep() == 0 && trainedUnder != setup.file.at("train.finish_by"))
        throw InputError(aboutDeadline("deadline_missed", setup));
    return isLate;
}

std::optional<Message> overfittingWarning(const JobSetup& setup, const SampleSet& samples, double steps) {
    if (!fillsItsHours(setup.file) || !setup.file.has("data.path")) return std::nullopt;
    const int best = setup.stepsAt("best", samples);
    if (steps <= kOverfittingFactor * best) return std::nullopt;
    return Message{"time_overfits", {{"steps", std::llround(steps)}, {"best", best}}};
}

std::optional<Message> rateWarning(const Job& job, double steps) {
    // On the starter, Prodigy's rate rises for about 100 steps, and a schedule that falls sooner stops that.
    constexpr int kFewestProdigySteps = 200;
    // Such a rate was meant for Prodigy. A job's own job.toml has its default of 1 written out.
    constexpr double kLeastMultiplier = 0.1;
    if (job.optimizer.kind == OptimizerKind::Prodigy) {
        if (steps >= kFewestProdigySteps) return std::nullopt;
        return Message{"prodigy_few_steps", {{"steps", std::llround(steps)}, {"fewest", kFewestProdigySteps}}};
    }
    if (job.rate.peak < kLeastMultiplier) return std::nullopt;
    return Message{"adamw_rate_large", {{"rate", job.rate.peak}}};
}

std::vector<Message> timeWarnings(const JobSetup& setup, const SampleSet& samples, double steps) {
    std::vector<Message> warnings;
    if (isPastDeadline(setup, setup.startTime)) {
        if (CheckpointStore(JobFolder(setup.job.output)).isEmpty())
            throw InputError(aboutDeadline("deadline_missed", setup));
        warnings.push_back(aboutDeadline("deadline_passed", setup));
    }
    if (const std::optional<Message> warning = overfittingWarning(setup, samples, steps)) warnings.push_back(*warning);
    if (const std::optional<Message> warning = rateWarning(setup.job, steps)) warnings.push_back(*warning);
    return warnings;
}

}  // namespace danlu
