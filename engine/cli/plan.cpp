#include <fmt/format.h>

#include "cli/commands.h"
#include "plan/report.h"
#include "prepare/schedule.h"
#include "runner/job_setup.h"

namespace danlu::cli {
namespace {

/// Adds the arguments that the messages about an option have beside its own keys.
Json summaryOf(const PlanOption& option, Json arguments) {
    if (option.offload.empty()) arguments["offload"] = Message{"cli.nothing"};
    arguments["peak"] = option.peakBytes.front();
    arguments["seconds"] = fmt::format("{:.{}f}", option.stepSeconds, option.stepSeconds < 10 ? 2 : 0);
    return arguments;
}

}  // namespace

void printPlan(Console& console, const PlanReport& report) {
    Json summary = summaryOf(report.chosen, report);
    summary["count"] = report.ranks.size();
    console.say(Message{"cli.plan", summary});
    if (!report.chosen.fits) {
        for (const PlanAdvice& advice : report.advice) console.line("  " + console.text(advice.reason));
        return;
    }
    for (const Message& reason : report.reasons) console.line("  " + console.text(reason));
}

int plan(Console& console, const JobArguments& arguments, bool queued) {
    using enum JobSetup::Purpose;
    JobSetup setup = JobSetup::from(arguments.read(), queued ? PlanningQueued : Planning);
    const Job& job = setup.job;
    const bool hasData = setup.file.has("data.path");
    const SampleSet samples = hasData ? collectSamples(job, *setup.model) : setup.task.source->nominal(job);
    const Plan chosen = setup.plan(samples);
    PlanReport report = planReport(chosen, job);
    report.job = setup.file.values();
    if (job.steps || hasData)
        report.steps = job.steps ? *job.steps : SampleSchedule(samples, job.draws, job.seed).stepsIn(job.epochs);

    printPlan(console, report);
    if (!chosen.chosen.fits) {
        console.fail(explainRefusal(chosen), report);
        return kBadInput;
    }
    Json peaks;
    for (const auto& [phase, byRank] : chosen.phases()) peaks[phase] = std::ranges::max(byRank);
    console.say(Message{"cli.plan_phases", peaks});
    console.say(Message{"cli.plan_host", report});
    for (const PlanOption& other : report.alternatives) {
        console.say({other.fits ? "cli.alternative" : "cli.alternative_too_large", summaryOf(other, other)});
    }
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
