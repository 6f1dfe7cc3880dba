#pragma once

#include "parallel/ranks/processes.h"
#include "runner/job_setup.h"
#include "train/checkpoints/checkpoint.h"

// What a job has to hear about its time limit and its length, from `plan` and from `train` alike.

namespace danlu {

/// Whether `train.finish_by` lies before `now`, in the leading process's view. It is a collective.
///
/// Throws InputError if it does and the job has not trained under that deadline yet. Training in full would take the
/// devices for hours after they were promised to be free, and a single step would pass for a result.
bool checkDeadline(const JobSetup& setup, const std::optional<Checkpoint>& checkpoint, double now,
                   const Processes& processes);

/// For a job that fills its hours with so many steps, if that is far longer than its dataset calls for.
std::optional<Message> overfittingWarning(const JobSetup& setup, const SampleSet& samples, double steps);

/// For a job of so many steps, if its optimizer would not come to a useful rate.
std::optional<Message> rateWarning(const Job& job, double steps);

/// Those for a job that is only planned, and would take so many steps. Throws InputError as checkDeadline does.
std::vector<Message> timeWarnings(const JobSetup& setup, const SampleSet& samples, double steps);

}  // namespace danlu
