#pragma once

#include "parallel/ranks/rank_pool.h"

namespace danlu {

/// Tries the attention kernels and the fused kernels on each of the pool's devices that awaits it, and returns a
/// warning for each on which some failed. The verdicts hold for the rest of the process.
std::vector<Message> checkKernels(RankPool& pool);

}  // namespace danlu
