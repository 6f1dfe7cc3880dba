#pragma once

#include "job/job_file.h"
#include "job/job_folder.h"

namespace danlu {

/// Whether the folder's job.toml is as Danlu wrote it, and so holds nothing that a person typed.
bool isStoredByDanlu(const JobFolder& folder);

/// Writes the folder's job.toml. One that a person wrote or edited is first kept as job.original.toml, with a number
/// if that is taken. Throws Error.
void storeJob(const JobFolder& folder, const JobFile& job);

}  // namespace danlu
