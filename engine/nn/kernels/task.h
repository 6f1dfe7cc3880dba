#pragma once

#include <array>

#include "nn/kernels/call.h"
#include "nn/unit.h"

namespace danlu::kernels {

/// A kernel and its operands, as call.h lists them; absent ones are undefined. The first input has the shape of the
/// outputs, with at most four dimensions, and the others broadcast to it. Scales and packed rows are narrower.
struct Task {
    Kernel kernel = Kernel::LayerNorm;
    std::array<Tensor, kMostInputs> inputs;
    std::array<Tensor, kMostOutputs> outputs;
    /// The parameters whose gradients are wanted. Only their shapes are read.
    std::array<Tensor, kMostSums> parameters;
    double epsilon = 0;
    /// As in Call.
    int variant = 1;
};

/// The parameters' gradients, in fp32.
using Sums = std::array<Tensor, kMostSums>;

/// With the fused kernel, unless that has failed its check on the device (check.h).
Sums run(const Task& task);

/// For tokens [B, N, D] that come in `segments` of these lengths, none of them 0. The other operands are [B, segments,
/// D], and each segment takes its own row of them. Without segments, it is `run`.
Sums runBySegment(const Task& task, at::IntArrayRef segments);
Sums runFused(const Task& task);
/// The same in plain ATen operations.
Sums runReference(const Task& task);

/// Runs the teams of a call somewhere.
using Launch = std::function<void(const Call& call, long long teams)>;
/// For a task on the CPU, with a launch of one's own.
Sums runFused(const Task& task, const Launch& launch);
/// One for each instruction set that this processor has, the widest first.
std::vector<Launch> cpuLaunches();

/// A new, contiguous tensor of the same shape and type.
inline Tensor outputLike(const Tensor& x) {
    return at::empty(x.sizes(), x.options());
}

}  // namespace danlu::kernels
