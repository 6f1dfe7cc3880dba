#pragma once

#include "app/jobs/job_monitor.h"
#include "app/jobs/submission.h"

// How a job stands, in the user's language.

namespace danlu {

/// "Wan2.1-T2V-14B · LoRA · 2 devices".
QString describeJob(const JobMonitor& job);
/// "Nothing heard since 14:02". Empty unless the job's machine is silent.
QString describeSilence(const JobMonitor& job);
/// Of its time on its present machine. Empty if that has no price.
QString describeCost(const JobMonitor& job, const Submission& submission);
/// From 0 to 1, while the job's files or its model are on their way to its machine.
std::optional<double> fractionSent(const JobMonitor& job);
/// What the engine is doing.
QString describePhase(const JobMonitor& job);
/// The step, the epoch, the speed and the time so far.
QString describePace(const JobMonitor& job, const Submission& submission);
/// Of a finished job: where its result is, and what it was made from.
QString describeResult(const JobProgress& progress);

/// The keys in which the jobs' settings differ, in the job file's order. With `onlyAsked`, those that Danlu filled in
/// for every job are left out.
std::vector<std::string> differingKeys(const std::vector<std::shared_ptr<JobMonitor>>& jobs, bool onlyAsked);
/// One setting's value, as short as it can be told.
QString describeSetting(const JobMonitor& job, const std::string& key);

}  // namespace danlu
