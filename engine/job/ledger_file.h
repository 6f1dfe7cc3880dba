#pragma once

#include "job/job_folder.h"

namespace danlu {

/// The contents of a job folder's ledger, with empty values for whatever is absent or damaged. Throws InputError if a
/// newer release wrote it.
Json readLedger(const JobFolder& folder);

/// Where the folder lay when its job.toml was last written; empty if that is not known.
fs::path recordedPlaceOf(const JobFolder& folder);

}  // namespace danlu
