#pragma once

#include "job/job_folder.h"

namespace danlu {

/// Starts `danlu-cli train` so that it outlives the window. Throws Error.
void launchTraining(const JobFolder& folder);
/// Starts `danlu --queue`, likewise.
void launchQueueKeeper();

/// danlu-cli beside this program, unless DANLU_CLI names another.
fs::path engineProgram();
Message engineMissing();

}  // namespace danlu
