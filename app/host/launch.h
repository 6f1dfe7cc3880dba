#pragma once

#include <optional>

#include "job/job_folder.h"

namespace danlu {

/// The last time that a window or the queue started a job's engine.
struct Launch {
    /// The engine inherits a lock on this record, which the kernel drops when the process ends. So every window can
    /// tell from the first moment whether it lives, and no process id is kept that could come to mean another program.
    bool alive = false;
    /// The sizes of events.jsonl and of the log before it began.
    std::int64_t eventBytes = 0;
    std::int64_t logBytes = 0;
    double time = 0;
};

std::optional<Launch> lastLaunch(const JobFolder& folder);

/// Starts `danlu-cli train` so that it outlives the window. Throws Error.
void launchTraining(const JobFolder& folder);
/// Starts `danlu --queue`, likewise.
void launchQueueKeeper();

/// danlu-cli beside this program, unless DANLU_CLI names another.
fs::path engineProgram();
Message engineMissing();

}  // namespace danlu
