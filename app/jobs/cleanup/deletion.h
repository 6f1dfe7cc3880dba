#pragma once

#include <vector>

#include "job/job_folder.h"

namespace danlu {

/// What deleting a job would remove, as far as can be told without reading its large files.
struct Deletion {
    /// Those that the job's records say Danlu wrote.
    std::vector<fs::path> files;
    std::int64_t bytes = 0;
    /// The jobs that start from some of its files. Those files are not listed.
    std::vector<fs::path> dependents;
};

/// `jobs` are the listed ones, and may include this one. Throws InputError if a newer release wrote the folder.
Deletion deletionOf(const JobFolder& folder, const std::vector<fs::path>& jobs);

/// Deletes those files unless they have been changed, and the folders that this empties. Links are neither followed nor
/// deleted. Returns whether the job's folder is gone. Refuses while the job runs. Throws Error.
bool deleteJob(const JobFolder& folder, const Deletion& deletion);

}  // namespace danlu
