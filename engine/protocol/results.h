#pragma once

#include "job/job_file.h"
#include "protocol/ledger.h"

// Each time that a job finishes, its result gets a folder in results/, which is never written to again. export/ holds
// a copy of the newest, beside whatever the user keeps there.

namespace danlu {

struct Publication {
    JobResult result;
    /// The user's files whose names were needed in export/, as they are now called.
    std::vector<fs::path> setAside;
};

/// Has `write` fill a new result of the job that finished at `step`, and shows that in export/. A result that equals
/// the newest is not kept twice. Throws Error.
Publication publishResult(const JobFolder& folder, int step, const std::vector<int>& fromSteps,
                          const std::function<void(const fs::path&)>& write);

/// The newest result that is still there and was made from that step alone.
std::optional<JobResult> resultOfStep(const JobFolder& folder, int step);
/// Copies, not links, since the copy is the user's to change. Throws Error.
void copyResult(const JobFolder& folder, const JobResult& result, const fs::path& target);

/// Where a job's model lies in another job's export/, names that result's own folder instead, so that the other job can
/// train on. A job that has begun keeps the result that it began with.
void pinBaseModel(JobFile& job);

}  // namespace danlu
