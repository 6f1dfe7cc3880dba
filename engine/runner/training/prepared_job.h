#pragma once

#include "runner/training/deployment.h"
#include "runner/training/disk_room.h"
#include "runner/training/model_watch.h"
#include "runner/training/previews.h"
#include "runner/training/provenance.h"

namespace danlu {

/// A job that is scanned, planned, checked against its checkpoint and encoded, so that only training is left.
struct PreparedJob {
    JobSetup setup;
    ModelWatch modelWatch;
    /// What jobIdentity says of it.
    Json identity;
    SampleSet samples;
    Trainee trainee;
    Provenance provenance;
    DiskRoom room;
    EncodingCache cache;
    ExampleReader examples;
    /// The steps with which the job ends, and the network that it now trains, unless its time runs out before.
    int steps = 0;
    int lastStep = 0;
    /// As predicted for the network that is still to come; 0 if there is none.
    double nextPartSeconds = 0;
    /// Null except in the leading process, which alone exports.
    WriteExport writeExport;
    /// It comes last, so that the ranks end before the model that they read.
    Deployment deployment;

    [[nodiscard]] const Job& job() const { return setup.job; }
    [[nodiscard]] Batch batchOf(std::vector<Draw> draws) const;
    [[nodiscard]] Previews previews(JobChannel& channel) const { return {setup, samples, cache, channel}; }
    /// Encodes what has gone from the cache. This may leave out samples, so a schedule must be made anew.
    void encodeAgain(JobChannel& channel);
};

/// Where a run begins.
struct StartingPoint {
    /// What jobIdentity says of the job.
    Json identity;
    /// The model's files as they were when that was taken.
    ModelWatch modelWatch;
    std::optional<Checkpoint> checkpoint;
    /// The step after which the network begins.
    int firstStep = 0;

    [[nodiscard]] int step() const { return checkpoint ? checkpoint->step() : firstStep; }
};

/// Finds the newest intact checkpoint, and sends the `started` event, in which the job has so many `steps`. Throws
/// InputError if the checkpoint is of another model or method.
StartingPoint startRun(const JobSetup& setup, Json identity, int steps, const Processes& processes,
                       JobChannel& channel);

/// Writes the folder's job.toml, and the record of what in it is automatic.
void storeSetup(const JobFolder& folder, const JobSetup& setup);

/// Throws InputError for a job that cannot run, and Stopped if the user asks for that meanwhile.
PreparedJob prepareJob(JobSetup setup, const StartingPoint& start, PoolOptions pool, JobChannel& channel,
                       const DiskRoom::FreeBytes& freeBytes);

}  // namespace danlu
