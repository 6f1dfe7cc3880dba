#pragma once

#include <span>

#include "base/installation.h"
#include "job/job_file.h"

namespace danlu {

/// The starter on two CPU ranks, with its plan left to the planner. The command line's settings go last.
inline JobFile unplannedStarter(std::initializer_list<const char*> settings, std::span<char* const> commandLine) {
    JobFile file = JobFile::read(resourceFolder() / "starter/job.toml");
    file.set("output", (fs::temp_directory_path() / "unused").string());
    for (const char* setting : {"parallel.devices=cpu:2", "preview.every=0", "train.base_precision=same"})
        file.assign(setting);
    for (const char* setting : settings) file.assign(setting);
    for (const char* key : {"stage", "checkpointing", "offload", "sequence", "micro_batch"})
        file.erase(std::string("parallel.") + key);
    for (const char* setting : commandLine) file.assign(setting);
    return file;
}

}  // namespace danlu
