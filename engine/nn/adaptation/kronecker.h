#pragma once

#include "nn/unit.h"

namespace danlu {

/// The factors of a Kronecker term, or their gradients.
struct KroneckerFactors {
    /// [output blocks, input blocks]
    Tensor mix;
    /// [rank, inputs of a block]
    Tensor down;
    /// [outputs of a block, rank]. Undefined if `down` is a whole block.
    Tensor up;
};

/// Adds kron(mix, up * down) to a layer's matrix, without that product ever being formed: each block of a row passes
/// through `down`, the blocks are mixed, and each result passes through `up`.
///
/// Its functions take and add to rows of any stride.
class Kronecker {
public:
    Kronecker() = default;
    explicit Kronecker(KroneckerFactors factors) : m_factors(std::move(factors)) {}

    [[nodiscard]] bool defined() const { return m_factors.mix.defined(); }
    [[nodiscard]] const KroneckerFactors& factors() const { return m_factors; }
    /// The terms for runs of the matrix's rows (`dimension` 0) or columns (1), which may begin inside a block.
    [[nodiscard]] std::vector<Kronecker> split(at::IntArrayRef widths, int dimension) const;

    void addOutput(const Tensor& input, const Tensor& output) const;
    /// From the output's gradient to that of the blocks before they are mixed, which the next two take.
    [[nodiscard]] Tensor unmixed(const Tensor& gradient) const;
    void addInputGradient(const Tensor& unmixed, const Tensor& inputGradient) const;
    [[nodiscard]] KroneckerFactors gradients(const Tensor& input, const Tensor& gradient, const Tensor& unmixed) const;

private:
    [[nodiscard]] std::int64_t blockWidth(int dimension) const;
    /// Rows of outputs (`dimension` 0) or inputs (1) as [blocks, rows, width of a block].
    [[nodiscard]] Tensor blocksOf(const Tensor& rows, int dimension) const;
    /// Adds the blocks, each multiplied by `matrix` if that is defined.
    void addBlocks(const Tensor& rows, int dimension, const Tensor& blocks, const Tensor& matrix) const;
    /// The output's gradient before `up`, by block.
    [[nodiscard]] Tensor beforeUp(const Tensor& gradientBlocks) const;

    KroneckerFactors m_factors;
    /// Where the layer's first output and first input lie in their blocks.
    std::array<std::int64_t, 2> m_offsets{};
};

}  // namespace danlu
