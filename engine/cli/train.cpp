#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "base/error.h"
#include "cli/commands.h"
#include "runner/training/train_job.h"

namespace danlu::cli {
namespace {

/// When the first stop signal came, in nanoseconds of the steady clock; 0 before that.
std::atomic<std::int64_t> stopSignalledAt = 0;

void onStopSignal(int /*signal*/) {
    // timeout, Slurm and torchrun signal a process and then its group, which is one request.
    constexpr std::chrono::nanoseconds kSameRequest = std::chrono::seconds(1);
    const std::int64_t now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    std::int64_t first = 0;
    // Checkpoints appear atomically, so a second request can end the process wherever it is.
    if (!stopSignalledAt.compare_exchange_strong(first, now) && now - first > kSameRequest.count()) ::_exit(kDone);
}

void handleSignals() {
    for (const int signal : {SIGINT, SIGTERM}) std::ignore = std::signal(signal, onStopSignal);
    // A closed terminal or pipe must not end the night's work, and a file size limit should be a failed write.
    for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
}

void printStep(Console& console, const Json& event) {
    const std::int64_t step = event["step"];
    const std::int64_t steps = event["steps"];
    const double loss = event["loss"];
    const std::int64_t left = std::llround(event["seconds"].get<double>() * static_cast<double>(steps - step));
    const Message detail{event.contains("accuracy") ? "cli.step_with_accuracy" : "cli.step",
                         {{"accuracy", fmt::format("{:.1f}", 100 * event.value("accuracy", 0.0))},
                          {"loss", fmt::format("{:.4f}", loss)},
                          {"left", fmt::format("{}:{:02}:{:02}", left / 3600, left / 60 % 60, left % 60)}}};
    console.progress(console.text({"phase.train"}), step, steps, console.text(detail));
}

void printEvent(Console& console, Json event, const fs::path& folder) {
    const std::string name = event["event"];
    if (event.contains("path")) event["path"] = (folder / event["path"].get<std::string>()).string();
    if (name == "step") return printStep(console, event);
    if (name == "plan") return printPlan(console, event);
    if (name == "rehearsal") {
        event["peak"] = std::ranges::max(event["peak_bytes"].get<std::vector<std::int64_t>>());
        event["seconds"] = fmt::format("{:.2f}", event["step_seconds"].get<double>());
    }
    if (name == "preview" && event.contains("text")) return console.say({"cli.text_preview", event});
    if (name == "finished" && event["from_steps"] != Json::array({event["step"]}))
        console.say({"cli.exported_from", event});
    if (name == "warning") return console.say(Message{"cli.warning", {{"warning", event}}});
    if (name == "error") return console.fail(event.get<Message>());
    if (name == "progress") {
        return console.progress(console.text({"phase." + event["phase"].get<std::string>()}), event["done"],
                                event["total"]);
    }
    if (name != "started" || event["from_step"] > 0) console.say({"cli.event." + name, event});
}

}  // namespace

int train(Console& console, const JobArguments& arguments, bool profiles) {
    handleSignals();
    bool failureReported = false;
    fs::path folder;
    const auto show = [&](Json event) {
        if (event["event"] == "error") {
            failureReported = true;
            event["error"] = event.get<Message>();
        }
        console.isJson() ? console.object(event) : printEvent(console, event, folder);
    };
    try {
        JobFile file = arguments.read();
        folder = file.at("output").get<std::string>();
        trainJob(std::move(file), show, [] { return stopSignalledAt != 0; }, profiles);
        return kDone;
    } catch (const std::exception& error) {
        if (!failureReported) show(stampEvent("error", describe(error)));
        return exitCodeFor(error);
    }
}

}  // namespace danlu::cli
