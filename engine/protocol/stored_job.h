#pragma once

#include "job/job_file.h"
#include "job/job_folder.h"

namespace danlu {

/// Writes the folder's job.toml. One that a person wrote or edited is first kept as job.original.toml, with a number
/// if that is taken. Throws Error.
void storeJob(const JobFolder& folder, const JobFile& job);

}  // namespace danlu
