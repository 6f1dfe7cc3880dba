#include <fmt/format.h>

#include "cli/commands.h"
#include "plan/nominal_samples.h"
#include "plan/report.h"
#include "prepare/schedule.h"
#include "runner/job_setup.h"

namespace danlu::cli {
namespace {

Json summaryOf(Json candidate) {
    if (candidate["offload"].empty()) candidate["offload"] = Message{"cli.nothing"};
    candidate["peak"] = candidate["peak_bytes"][0];
    const double seconds = candidate["step_seconds"];
    candidate["seconds"] = fmt::format("{:.{}f}", seconds, seconds < 10 ? 2 : 0);
    return candidate;
}

}  // namespace

void printPlan(Console& console, const Json& report) {
    Json summary = summaryOf(report);
    summary["count"] = report["ranks"].size();
    console.say(Message{"cli.plan", summary});
    if (report["fits"] != true) {
        for (const Json& advice : report["advice"]) console.line("  " + console.text(advice["reason"].get<Message>()));
        return;
    }
    for (const Json& reason : report["reasons"]) console.line("  " + console.text(reason.get<Message>()));
}

int plan(Console& console, const JobArguments& arguments, bool queued) {
    using enum JobSetup::Purpose;
    JobSetup setup = JobSetup::from(arguments.read(), queued ? PlanningQueued : Planning);
    const Job& job = setup.job;
    const bool hasData = setup.file.has("data.path");
    const SampleSet samples = hasData ? collectSamples(job, *setup.model) : nominalSamples(job, *setup.model);
    const Plan chosen = setup.plan(samples);
    Json report = planReport(chosen, job);
    report["job"] = setup.file.values();
    if (job.steps || hasData)
        report["steps"] = job.steps ? *job.steps : SampleSchedule(samples, job.draws, job.seed).stepsIn(job.epochs);

    printPlan(console, report);
    if (!chosen.chosen.fits) {
        console.fail(explainRefusal(chosen), report);
        return kBadInput;
    }
    Json peaks;
    for (const auto& [phase, byRank] : chosen.phases()) peaks[phase] = std::ranges::max(byRank);
    console.say(Message{"cli.plan_phases", peaks});
    console.say(Message{"cli.plan_host", report});
    for (const Json& other : report["alternatives"]) {
        console.say({other["fits"] == true ? "cli.alternative" : "cli.alternative_too_large", summaryOf(other)});
    }
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
