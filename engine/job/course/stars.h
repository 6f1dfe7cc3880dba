#pragma once

#include "job/job_folder.h"

// A starred checkpoint is never pruned. The star is a file in the checkpoint's folder, so it can be set while the job
// runs, and it goes wherever the checkpoint is copied.

namespace danlu {

bool isStarred(const CheckpointFolder& checkpoint);
/// Throws InputError if the checkpoint is gone, and Error if its folder cannot be written.
void setStarred(const CheckpointFolder& checkpoint, bool starred);

}  // namespace danlu
