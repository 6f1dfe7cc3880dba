#include <fmt/format.h>

#include "cli/commands.h"
#include "runner/course/forecast.h"

namespace danlu::cli {
namespace {

/// Adds the arguments that the messages about an option have beside its own keys.
Json summaryOf(const PlanOption& option, Json arguments) {
    if (option.offload.empty()) arguments["offload"] = Message{"cli.nothing"};
    arguments["peak"] = option.peakBytes.front();
    arguments["seconds"] = fmt::format("{:.{}f}", option.stepSeconds, option.stepSeconds < 10 ? 2 : 0);
    return arguments;
}

Message durationOf(double seconds) {
    constexpr double kShortestInMinutes = 90;
    if (seconds < kShortestInMinutes) return {"duration.seconds", {{"seconds", std::llround(seconds)}}};
    const std::int64_t minutes = std::llround(seconds / 60);
    return {minutes < 60 ? "duration.minutes" : "duration.hours", {{"hours", minutes / 60}, {"minutes", minutes % 60}}};
}

void printForecast(Console& console, const JobForecast& forecast) {
    const TimeParts& time = forecast.time;
    Json course = forecast.items;
    course.update({{"steps", forecast.steps}, {"epochs", fmt::format("{:.1f}", forecast.epochs)}});
    console.say({forecast.items.assumed ? "cli.forecast_assumed" : "cli.forecast_items", course});
    console.say({"cli.forecast_time",
                 {{"total", durationOf(time.total())},
                  {"start", durationOf(time.start + time.encoding)},
                  {"training", durationOf(time.training)},
                  {"previews", durationOf(time.previews)},
                  {"validation", durationOf(time.validation)},
                  {"saving", durationOf(time.saving + time.exporting)}}});
    if (forecast.missesTime) console.say({"cli.warning", {{"warning", Message{"time_too_short"}}}});
    for (const Message& warning : forecast.warnings) console.say({"cli.warning", {{"warning", warning}}});
    for (const QualityForecast& each : forecast.qualities) {
        console.line(
            "  " +
            console.text({"cli.forecast_quality",
                          {{"quality", each.quality}, {"steps", each.steps}, {"time", durationOf(each.seconds)}}}));
    }
    console.say({"cli.forecast_results", {{"files", forecast.results}}});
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
    for (const auto& plain : {report.summary, report.stageReason, report.checkpointingReason}) {
        if (plain) console.line("  " + console.text(*plain));
    }
    for (const Message& reason : report.reasons) console.line("  " + console.text(reason));
}

int plan(Console& console, const JobArguments& arguments, bool queued, const std::string& machineFile) {
    using enum JobSetup::Purpose;
    const Json machine = machineFile.empty() ? Json() : readJsonFile(machineFile);
    const PlanReport report =
        forecastJob(JobSetup::from(arguments.read(), queued ? PlanningQueued : Planning, machine));
    printPlan(console, report);
    if (!report.chosen.fits) {
        console.fail(report.reasons.front(), report);
        return kBadInput;
    }
    Json peaks;
    for (const auto& [phase, byRank] : report.phases) peaks[phase] = std::ranges::max(byRank);
    console.say(Message{"cli.plan_phases", peaks});
    console.say(Message{"cli.plan_host", report});
    for (const PlanOption& other : report.alternatives) {
        console.say({other.fits ? "cli.alternative" : "cli.alternative_too_large", summaryOf(other, other)});
    }
    if (report.forecast) printForecast(console, *report.forecast);
    if (report.speed) console.say(report.speed->note);
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
