#include <fmt/format.h>

#include <csignal>

#include "base/installation.h"
#include "cli/commands.h"
#include "runner/acceptance/acceptance_run.h"

namespace danlu::cli {
namespace {

volatile std::sig_atomic_t acceptanceInterrupted = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// So that the scratch folder is removed.
void stopAcceptanceOnSignals() {
    struct sigaction action{};
    action.sa_handler = [](int) { acceptanceInterrupted = 1; };
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) ::sigaction(signal, &action, nullptr);
}

void printCheck(Console& console, const Json& check) {
    Json words{{"verdict", Message{check.at("passed") == true ? "cli.passed" : "cli.failed"}},
               {"name", check.at("name")},
               {"seconds", fmt::format("{:.1f}", check.at("seconds").get<double>())}};
    console.say(Message{"selftest.check", words});
    if (check.at("passed") == true) return;
    if (check.contains("error")) {
        console.say(check.at("error").get<Message>());
    } else if (check.contains("distance")) {
        // JSON has null for what is not finite.
        const Json& distance = check.at("distance");
        console.say(Message{"selftest.off_by",
                            {{"distance", distance.is_number() ? fmt::format("{:.1e}", distance.get<double>()) : "∞"},
                             {"tolerance", fmt::format("{:.0e}", check.at("tolerance").get<double>())}}});
    }
    for (const Json& warning : check.value("warnings", Json::array())) console.say(warning.get<Message>());
}

}  // namespace

int acceptanceRun(Console& console, const SelfTestArguments& arguments) {
    const acceptance::Request request{arguments.devices, arguments.isShort};
    if (arguments.from >= 0) {
        runChecksFrom(arguments.from, request, [&](const Json& result) { console.object(result); });
        return kDone;
    }
    stopAcceptanceOnSignals();
    const fs::path file = arguments.report.empty() ? cacheFolder() / "selftest.json" : fs::absolute(arguments.report);
    Json report = superviseChecks(
        request, file, [&](const Json& check) { printCheck(console, check); },
        [] { return acceptanceInterrupted != 0; });
    report["report"] = file.string();
    const Json& checks = report.at("checks");
    const Json counts{
        {"failed", std::ranges::count_if(checks, [](const Json& each) { return each.at("passed") == false; })},
        {"done", checks.size()},
        {"total", report.at("total")},
        {"path", file.string()}};
    if (report.at("passed") != true) {
        console.fail(Message{counts.at("failed") > 0 ? "selftest.some_failed" : "selftest.stopped", counts}, report);
        return kFailed;
    }
    console.say(Message{"selftest.all_passed", counts});
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
