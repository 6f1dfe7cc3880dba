#pragma once

// A GPU's kernel is compiled for one form of call, because testing types and dividing by widths as it runs would take
// several times as long as moving the rows does. NVRTC compiles this file too.

#ifndef __CUDACC_RTC__
#include "nn/kernels/call.h"
#endif

namespace danlu::kernels {

inline constexpr int kWarp = 32;
/// The adjacent columns that a thread takes at once: 16 bytes of a 16-bit type.
inline constexpr int kThreadColumns = 8;
inline constexpr int kMostLines = kMostInputs + kMostOutputs + kMostSums;

/// All of a call that does not change with the number of samples and tokens.
struct CudaForm {
    Kernel kernel = Kernel::LayerNorm;
    int width = 0;
    int period = 0;
    int variant = 1;
    int rowsPerTeam = 1;
    bool hasHeads = false;
    /// A power of two within a warp, or else whole warps, which are then a block of their own.
    int teamThreads = kWarp;
    /// Whether a thread can move its columns of every row in one piece.
    bool isAligned = false;
    /// Of the inputs, the outputs and the sums.
    Element types[kMostLines] = {};  // NOLINT(modernize-avoid-c-arrays): NVRTC has no standard library.

    [[nodiscard]] constexpr int blockThreads() const { return teamThreads > kWarp ? teamThreads : 4 * kWarp; }
    [[nodiscard]] constexpr int teamsPerBlock() const { return blockThreads() / teamThreads; }

    /// Writes this form's values into a call of this form. Where they are constants, the compiler then knows them.
    [[nodiscard]] constexpr Call fixed(Call call) const {
        call.kernel = kernel;
        call.width = width;
        call.period = period;
        call.variant = variant;
        call.rowsPerTeam = rowsPerTeam;
        if (!hasHeads) call.heads = 1;
        int index = 0;
        for (Operand& input : call.inputs) input.first.type = types[index++];
        for (Operand& output : call.outputs) output.first.type = types[index++];
        for (Line& sum : call.sums) sum.type = types[index++];
        return call;
    }
};

}  // namespace danlu::kernels
