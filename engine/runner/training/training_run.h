#pragma once

#include "runner/course/run_clock.h"
#include "runner/job_setup.h"
#include "runner/training/disk_room.h"
#include "runner/training/job_channel.h"

namespace danlu {

struct RunOptions {
    /// Writes a trace of the first steps into the job's folder.
    bool traces = false;
    /// Measures the drive that the checkpoints go to. Null for the real one; tests put a small one in its place.
    DiskRoom::FreeBytes freeBytes;
    RunClock clock;
};

/// One run of a job: it resumes, prepares, rehearses, trains, recovers and exports. `pool` describes the ranks that
/// stand for the setup's devices.
///
/// Returns when the job has finished or was stopped. Failures throw, and leave the last checkpoint.
void runTraining(JobSetup setup, const PoolOptions& pool, JobChannel& channel, RunOptions options = {});

}  // namespace danlu
