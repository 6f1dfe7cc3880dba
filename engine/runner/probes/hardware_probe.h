#pragma once

#include "runner/job_setup.h"

namespace danlu {

/// Finds out on accelerators what the plan would otherwise have to assume: the memory that CUDA and NCCL take, which
/// goes into the setup's devices; the link's speed; and the rates of cards that have none remembered.
void probeHardware(JobSetup& setup, PoolOptions options);

}  // namespace danlu
