#include "cli/tools/lora.h"

#include "base/error.h"
#include "cli/commands.h"
#include "cli/signals/stop_signals.h"
#include "protocol/events.h"
#include "runner/lora_tools/lora_tools.h"

namespace danlu::cli {

int loraTool(Console& console, const LoraArguments& arguments) try {
    if (arguments.tool == "resize" && !arguments.rank && !arguments.largestError)
        throw InputError("lora_tool.needs_size");
    LoraToolRequest request{.inputs = {arguments.inputs.begin(), arguments.inputs.end()},
                            .strengths = arguments.strengths,
                            .output = arguments.output,
                            .rank = arguments.rank,
                            .largestError = arguments.largestError,
                            .precision = arguments.precision};
    // A shell completes a folder's name with a slash.
    if (!request.output.has_filename()) request.output = request.output.parent_path();
    if (!arguments.model.empty()) request.settings.set("model.path", arguments.model);
    for (const std::string& assignment : arguments.assignments) request.settings.assign(assignment);
    handleStopSignals();
    request.progress = [&, shown = std::int64_t{-1}](std::int64_t done, std::int64_t total) mutable {
        if (wasStopSignalled()) throw Error("lora_tool.stopped");
        if (std::exchange(shown, done) == done) return;
        console.progress(console.text({"phase.lora"}), done, total);
        if (arguments.events) console.object(TimedEvent{PhaseProgress{"lora", done, total}, eventTime()});
    };

    const auto tool = arguments.tool == "merge" ? mergeLoras : arguments.tool == "extract" ? extractLora : combineLoras;
    const LoraReport report = tool(request);
    for (const Message& warning : report.warnings) console.say(Message{"cli.warning", {{"warning", warning}}});
    for (const Message& sentence : report.summary()) console.say(sentence);
    console.object(report);
    return kDone;
} catch (const Error& error) {
    if (!wasStopSignalled()) throw;
    console.fail(error.message());
    return kDone;
}

}  // namespace danlu::cli
