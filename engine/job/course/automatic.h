#pragma once

#include <optional>

#include "job/job_file.h"
#include "job/job_folder.h"

// A job folder's job.toml holds every setting, so that the job resumes as it began. A record beside it lists the values
// that the user did not choose. A value counts as automatic only while it is the recorded one, so an edit of job.toml
// makes it the user's.

namespace danlu {

/// By dotted key. Nothing if the job has not run, or ran under release 0.1, or if the record is damaged.
std::optional<Json> automaticValues(const JobFolder& folder);

/// Records what `resolved` has beyond the values that were `given`. What was automatic before and is given unchanged,
/// as when the job runs from its folder's job.toml, stays automatic. Throws Error.
void recordAutomatic(const JobFolder& folder, const Json& resolved, const Json& given);

/// The job's `values` without the automatic ones, and without a deadline, which belongs to one night. This is what a
/// clone or a preset starts from.
Json askedValues(const JobFolder& folder, Json values);

/// Whether a job that has a checkpoint can go on with another value of this key.
bool canChangeOnResume(const std::string& key);

/// The folder's job with these changes, by dotted key, where null makes a setting automatic again. A new length, in
/// whichever unit, takes the place of the old one. Throws InputError for a bad value, or for a key that cannot change.
JobFile changedJob(const JobFolder& folder, const Json& changes);

}  // namespace danlu
