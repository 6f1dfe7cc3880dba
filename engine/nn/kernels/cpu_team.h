#pragma once

#include "nn/kernels/call.h"

namespace danlu::kernels {

/// Runs the teams from `first` to before `end`, on vectors of so many floats: 4 need SSE2, 8 AVX2, and 16 AVX-512.
template <int Width>
void runTeamsOnCpu(const Call& call, long long first, long long end);

}  // namespace danlu::kernels
