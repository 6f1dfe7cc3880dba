#include "cli/commands.h"
#include "hardware/report.h"
#include "runner/probes/card_rates.h"
#include "weights/hub/hub_cache.h"

namespace danlu::cli {

int devices(Console& console) {
    const Machine machine = detectMachine();
    for (const Gpu& gpu : machine.gpus) {
        console.say(Message{
            "cli.gpu", {{"index", gpu.index}, {"name", gpu.name}, {"free", gpu.freeBytes}, {"total", gpu.totalBytes}}});
    }
    if (machine.gpus.empty()) console.say(machine.gpuProblem.value_or(Message{"cli.no_gpu"}));
    console.say(Message{
        "cli.host", {{"cores", machine.cores}, {"free", machine.availableRamBytes}, {"total", machine.totalRamBytes}}});
    Json report = machineReport(machine);
    addRememberedRates(report);
    report["disk_free_bytes"] = freeDiskBytes(".");
    report["model_disk_free_bytes"] = freeDiskBytes(hubCacheFolder());
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
