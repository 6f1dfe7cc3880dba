#pragma once

#include "runner/job_setup.h"
#include "train/checkpoints/checkpoint_store.h"
#include "train/export/export.h"

namespace danlu {

/// The checkpoints that the settings ask for, the best first. Without validation losses, that is `last`.
std::vector<Checkpoint> checkpointsToExport(const ExportSettings& settings, const CheckpointStore& store,
                                            const Checkpoint& last);
Finetune finetuneOf(const JobSetup& setup, const Trainee& trainee, std::span<const Checkpoint> checkpoints);
std::vector<int> stepsOf(std::span<const Checkpoint> checkpoints);

struct ExportRequest {
    fs::path jobFolder;
    /// As for --set.
    std::vector<std::string> assignments;
    /// In the place of `export.from`.
    std::optional<int> step;
    /// A folder that is new or empty.
    fs::path output;
};

/// Exports from a job that may be running, and changes nothing in its folder. Returns the steps of the checkpoints that
/// it took. Throws InputError for bad input.
std::vector<int> exportJob(const ExportRequest& request);

}  // namespace danlu
