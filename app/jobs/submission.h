#pragma once

#include <QString>
#include <string>
#include <vector>

#include "job/job_folder.h"

namespace danlu {

/// What the window knew of a job when it made it, and job.toml does not say. It lies in the job's folder, so it
/// outlives a damaged history and moves with the job.
struct Submission {
    /// The jobs of one sweep have the same `group`, which no other job has. Empty for a job by itself.
    std::string group;
    QString groupTitle;
    /// The models that must still arrive before the job can start, as ModelLibrary::download takes them.
    std::vector<std::string> downloads;
    /// When they are predicted to be there, in seconds since 1970; 0 if that is not known.
    double downloadsEnd = 0;
    /// The forecast without a deadline, for the steps that this job will train itself; 0 if there was none.
    double seconds = 0;
    /// 0 if it is not known.
    double stepsPerEpoch = 0;
    /// The job that this one branched from, and at which step.
    fs::path parent;
    int parentStep = 0;
    /// Of the time that it has trained, what was spent before it last moved to another machine.
    double secondsElsewhere = 0;
};

/// A value for Submission::group.
std::string newGroupId();

fs::path submissionFile(const JobFolder& folder);
/// Empty for a job that has none, or one that is damaged or of a newer release.
Submission readSubmission(const JobFolder& folder);
/// Call it before JobQueue::submit. Throws Error.
void writeSubmission(const JobFolder& folder, const Submission& submission);

}  // namespace danlu
