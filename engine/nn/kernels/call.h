#pragma once

// What the host tells a kernel. NVRTC compiles this file too, so it includes nothing.

namespace danlu::kernels {

/// Every kernel works on rows, in fp32. Operands with a question mark may be absent. A sum is taken over rows.
///
///                      inputs                          outputs                   sums
enum class Kernel : unsigned char {
    LayerNorm,          // x, gain, shift                 y
    LayerNormBackward,  // dy, x, gain, residual?         dx + residual?            dgain?, dshift?
    RmsNorm,            // x, gain, turns?, addend?       y + addend?
    RmsNormBackward,    // dy, x, gain, turns?, residual? dx? + residual?           dgain?, dshift?
    GatedSum,           // x, y, gate                     x + gate * y
    GatedSumBackward,   // dsum, gate, y?                 dy                        dgate?
    BiasGelu,           // x, bias?                       gelu(x + bias)
    BiasGeluBackward,   // dy, x, bias?                   dx, gelu(x + bias)        dbias?
    SwiGlu,             // gate, x                        silu(gate) * x
    SwiGluBackward,     // dy, gate, x                    dgate, dx
    Widen,              // x in fp8, a row's fp32 scale   x * scale
    Quantise,           // x, factors?                    rotated(x * factors) in int8 or fp8, a row's fp32 scale
    Rescale,            // x, a row's fp32 scale, factors?, addend?     rotated(x * scale * factors) + addend
    WidenNf4,           // codes, each block's fp32 scale their values
    WidenGguf,          // blocks                         their values
};

enum class Element : unsigned char { Absent, Fp32, Bf16, Fp16, Fp8, Int8, Int32, Bytes };

/// One row of an operand. Its elements are adjacent.
struct Line {
    char* data = nullptr;
    Element type = Element::Absent;

    explicit operator bool() const { return type != Element::Absent; }
};

/// Strides are in bytes, and 0 where the operand is broadcast.
struct Operand {
    Line first;
    long long sampleStride = 0;
    long long tokenStride = 0;
    long long headStride = 0;
};

inline constexpr int kMostInputs = 5;
inline constexpr int kMostOutputs = 2;
inline constexpr int kMostSums = 2;
/// The variant of SwiGlu and its backward whose gate is a plain sigmoid.
inline constexpr int kSigmoidGate = 2;
/// The columns that are rotated at once: the largest group of weights/convrot.h that the kernels take.
inline constexpr int kSpan = 256;

/// A team, which is some CUDA threads or a CPU thread, takes adjacent rows of one sample. It has a row of its own in
/// each sum, so there are no atomic additions, and a result is the same in every run.
struct Call {
    Kernel kernel = Kernel::LayerNorm;
    // NOLINTBEGIN(modernize-avoid-c-arrays): NVRTC has no standard library.
    Operand inputs[kMostInputs];
    Operand outputs[kMostOutputs];
    Line sums[kMostSums];
    // NOLINTEND(modernize-avoid-c-arrays)
    int rowsPerSample = 0;
    int heads = 1;
    int rowsPerTeam = 1;
    int teamsPerSample = 0;
    int width = 0;
    /// RoPE's turns repeat along a row with this period. If it turns halves, this divides a half and the row.
    int period = 0;
    float epsilon = 0;
    /// The size of the groups that are rotated, the size of NF4's blocks, the gguf::Type, or kSigmoidGate. For an RMS
    /// norm, how many columns apart the two of a pair that RoPE turns are. Above 1, only the first two such halves
    /// turn.
    int variant = 1;
};

/// The adjacent columns that a team takes at once, or each of its threads does. They never span two periods.
struct Columns {
    int first = 0;
    int firstInPeriod = 0;
    int count = 0;
};

}  // namespace danlu::kernels
