#pragma once

#include "base/json.h"
#include "hardware/machine.h"

namespace danlu {

/// What `danlu-cli devices --json` prints. "gpu_problem" is null, or shaped like an error event.
Json machineReport(const Machine& machine);
/// Reads such a report, which may come from a machine that is not trusted. Throws InputError.
Machine machineFromReport(const Json& report);

}  // namespace danlu
