#pragma once

#include "base/json.h"
#include "hardware/machine.h"

namespace danlu {

/// What `danlu-cli devices --json` prints. "gpu_problem" is null, or shaped like an error event.
Json machineReport(const Machine& machine);

}  // namespace danlu
