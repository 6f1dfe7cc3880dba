#include <fmt/format.h>

#include "cli/commands.h"
#include "parallel/ranks/kernel_check.h"
#include "plan/compute_type.h"
#include "runner/probes/link_probe.h"
#include "runner/probes/self_test.h"

namespace danlu::cli {

int selftest(Console& console, const std::string& devices) {
    const Machine machine = detectMachine();
    const std::vector<RankDevice> ranks = selectDevices(devices, machine);
    PoolOptions pool = PoolOptions::forDevices(ranks, machine.cores);
    std::vector<Message> warnings;
    chooseTransport(pool, {.devices = devices},
                    [&](const Message& warning) { console.say(warnings.emplace_back(warning)); });
    {
        RankPool trial(pool);
        for (const Message& warning : checkKernels(trial)) console.say(warnings.emplace_back(warning));
    }

    const bool useBf16 =
        ranks.front().kind == RankDevice::Kind::Cpu || chooseComputeType("auto", ranks) == at::kBFloat16;
    Json report = runSelfTest(pool, useBf16 ? at::kBFloat16 : at::kHalf, [&](Json check) {
        check["verdict"] = Message{check["passed"] == true ? "cli.passed" : "cli.failed"};
        check["distance"] = fmt::format("{:.1e}", check["distance"].get<double>());
        if (check["offload"].empty()) check["offload"] = Message{"cli.nothing"};
        console.say(Message{"cli.check", check});
    });
    rememberLinkSpeed(ranks, report.value("link_bytes_per_second", 0.0));
    report["warnings"] = warnings;
    if (ranks.size() > 1) console.say(Message{"cli.link_speed", report});
    if (report["passed"] != true) {
        console.fail(Message{"selftest_failed"}, report);
        return kFailed;
    }
    console.say(Message{"cli.selftest_passed"});
    console.object(report);
    return kDone;
}

int probeLink(Console& console, const std::string& devices) {
    const Machine machine = detectMachine();
    RankPool pool(PoolOptions::forDevices(selectDevices(devices, machine), machine.cores));
    const Json report{{"link_bytes_per_second", std::llround(measureLink(pool))}};
    console.say(Message{"cli.link_speed", report});
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
