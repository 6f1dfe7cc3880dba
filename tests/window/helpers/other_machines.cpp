#include "helpers/other_machines.h"

#include "base/installation.h"
#include "hardware/report.h"

namespace danlu::test {

ListedMachine& addSeenMachine(Workspace& workspace, const MachineEntry& entry, int cards) {
    constexpr std::int64_t kGibibyte = std::int64_t{1} << 30;
    Machine seen{.cores = 32, .totalRamBytes = 256 * kGibibyte, .availableRamBytes = 240 * kGibibyte};
    for (int index = 0; index < cards; ++index) {
        seen.gpus.push_back(
            {index, "GPU-" + std::to_string(index), "NVIDIA H100 80GB HBM3", 80 * kGibibyte, 79 * kGibibyte, 90});
    }
    Json report = machineReport(seen);
    report["disk_free_bytes"] = report["model_disk_free_bytes"] = 50 * kGibibyte;
    ListedMachine& machine = workspace.machines.save(entry);
    writeFileAtomically(machine.folder().deviceReport(), toLine(report));
    workspace.machines.sync();
    return machine;
}

void draftQuickJob(JobForm& form, int steps) {
    form.chooseModel(kStarter);
    form.chooseData(starterDatasetFolder());
    form.apply({{"parallel.devices", "cpu:1"},
                {"parallel.stage", nullptr},
                {"train.steps", steps},
                {"train.batch", 1},
                {"train.save_every", 2},
                {"validation.samples", 0},
                {"preview.prompts", {"a red circle"}},
                {"preview.every", 1000},
                {"preview.steps", 1}});
}

}  // namespace danlu::test
