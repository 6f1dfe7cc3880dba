#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "cli/commands.h"
#include "cli/signals/stop_signals.h"
#include "runner/training/train_job.h"

namespace danlu::cli {
namespace {

void printStep(Console& console, const StepFinished& event) {
    const std::int64_t left = std::llround(event.secondsLeft.value_or(event.seconds * (event.steps - event.step)));
    const Message detail{event.accuracy ? "cli.step_with_accuracy" : "cli.step",
                         {{"accuracy", fmt::format("{:.1f}", 100 * event.accuracy.value_or(0))},
                          {"loss", fmt::format("{:.4f}", event.loss)},
                          {"left", fmt::format("{}:{:02}:{:02}", left / 3600, left / 60 % 60, left % 60)}}};
    console.progress(console.text({"phase.train"}), event.step, event.steps, console.text(detail));
}

/// The paths in events start at the job's folder, and are shown in full.
void printEvent(Console& console, JobEvent any, const fs::path& folder) {
    const Overloaded print{
        [&](const RunStarted& event) {
            if (event.fromStep > event.partFromStep.value_or(0)) console.say({"cli.event.started", event});
            if (event.part && event.partFromStep)
                console.say({"cli.event.part", {{"part", Message{"choice.train.part." + event.part->name}}}});
        },
        [&](const PhaseProgress& event) {
            console.progress(console.text({"phase." + event.phase}), event.done, event.total);
        },
        [&](const PlanReport& event) { printPlan(console, event); },
        [&](const Rehearsed& event) {
            Json arguments = event;
            arguments["peak"] = std::ranges::max(event.peakBytes);
            arguments["seconds"] = fmt::format("{:.2f}", event.stepSeconds);
            console.say({"cli.event.rehearsal", arguments});
        },
        [&](const StepFinished& event) { printStep(console, event); },
        [&](const Validated& event) { console.say({"cli.event.validation", event}); },
        [&](PreviewSaved& event) {
            event.file.path = folder / event.file.path;
            console.say({event.file.text ? "cli.text_preview" : "cli.event.preview", event});
        },
        [&](CheckpointSaved& event) {
            event.path = folder / event.path;
            console.say({"cli.event.checkpoint", event});
        },
        [&](const Warned& event) { console.say({"cli.warning", {{"warning", event.message}}}); },
        [&](const RunFailed& event) { console.fail(event.message); },
        [&](const RunStopped& event) { console.say({"cli.event.stopped", event}); },
        [&](RunFinished& event) {
            event.path = folder / event.path;
            if (event.fromSteps != std::vector{event.step}) console.say({"cli.exported_from", event});
            console.say({"cli.event.finished", event});
            for (const fs::path& file : event.named)
                console.say({"cli.event.named", {{"path", (folder / file).string()}}});
        }};
    std::visit(print, any);
}

}  // namespace

int train(Console& console, const JobArguments& arguments, bool profiles) {
    handleStopSignals();
    bool failureReported = false;
    fs::path folder;
    const auto show = [&](Json line) {
        const JobEvent event = parseEvent(line).value().event;
        if (const auto* failure = std::get_if<RunFailed>(&event)) {
            failureReported = true;
            // Every command's answer gives a failure under this key.
            line["error"] = failure->message;
        }
        console.isJson() ? console.object(line) : printEvent(console, event, folder);
    };
    try {
        JobFile file = arguments.read();
        folder = file.at("output").get<std::string>();
        trainJob(std::move(file), show, wasStopSignalled, profiles);
        return kDone;
    } catch (const std::exception& error) {
        if (!failureReported) show(TimedEvent{RunFailed{describe(error)}, eventTime()});
        return exitCodeFor(error);
    }
}

}  // namespace danlu::cli
