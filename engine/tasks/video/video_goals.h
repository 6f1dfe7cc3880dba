#pragma once

#include "dataset/buckets/bucket.h"
#include "job/job_file.h"

namespace danlu {

/// A video family's defaults, adjusted to the job's `goal`. The presets scale the family's own values, so a new family
/// needs none.
Json defaultsForGoal(Json defaults, const JobFile& file, const Geometry& geometry);

}  // namespace danlu
