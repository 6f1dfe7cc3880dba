#pragma once

#include "tasks/task.h"

// The presets of the job key `goal`. They start from the family's own defaults, so a new family needs none of its own.

namespace danlu {

/// The family's defaults, adjusted to the file's goal, to its datasets and to the number of devices.
Json presetFor(const JobFile& file, Json defaults, const Task& task, int devices);

/// The `preview.every`, at least `wanted`, at which previews take under a tenth of the run. If even the first and the
/// last take more, there are only those two.
int previewInterval(int wanted, std::int64_t steps, double stepSeconds, double previewSeconds);

}  // namespace danlu
