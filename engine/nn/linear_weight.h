#pragma once

#include "nn/adaptation/kronecker.h"
#include "nn/quantisation/quantisation.h"

namespace danlu {

/// A linear layer's matrix of [outputs, inputs]. It is either dense, or frozen and quantised.
class LinearWeight {
public:
    explicit LinearWeight(Tensor dense);
    /// A module's weight. It is dense unless `quantisation`, which may be null, finds its pieces in the module.
    LinearWeight(const Weights& module, const Quantisation* quantisation, bool multipliesInEightBits = false);

    [[nodiscard]] bool isQuantised() const { return !m_pieces.empty(); }
    /// Undefined if the matrix is quantised.
    [[nodiscard]] const Tensor& dense() const { return m_dense; }
    [[nodiscard]] std::int64_t rows() const { return (isQuantised() ? m_pieces.front() : m_dense).size(0); }
    [[nodiscard]] std::int64_t columns() const;

    /// The dense matrix in `type`. It is a copy only if it has to be.
    [[nodiscard]] Tensor to(at::ScalarType type) const;
    /// Room for `count` dense rows, on this matrix's device. Only for a quantised matrix, as is dequantiseInto.
    [[nodiscard]] Tensor emptyRows(std::int64_t count, at::ScalarType type) const;
    void dequantiseInto(const Tensor& matrix) const;

    /// Null unless its products are computed in 8 bits.
    [[nodiscard]] const EightBitMatrix* inEightBits() const { return m_eightBit ? &*m_eightBit : nullptr; }
    /// The transpose of that. It is made anew for each call, unless keepTranspose has been called.
    [[nodiscard]] EightBitMatrix transposedInEightBits() const;
    /// From now on, this and its copies share one transpose, which is made when it is first needed.
    void keepTranspose() { m_transpose = std::make_shared<std::optional<EightBitMatrix>>(); }

    /// Views of runs of its rows (`dimension` 0) or of its columns (1).
    [[nodiscard]] std::vector<LinearWeight> split(at::IntArrayRef widths, int dimension) const;

private:
    void prepareEightBits();

    Tensor m_dense;
    const Quantisation* m_quantisation = nullptr;
    std::vector<Tensor> m_pieces;
    /// The first and the count of the pieces' columns that this matrix is, where they could not be sliced.
    std::optional<std::pair<std::int64_t, std::int64_t>> m_columns;
    std::optional<EightBitMatrix> m_eightBit;
    std::shared_ptr<std::optional<EightBitMatrix>> m_transpose;
};

/// Adds scale * up * down to a layer's matrix, without that product ever being formed. Its tensors may be undefined.
struct LowRank {
    /// [rank, inputs]
    Tensor down;
    /// [outputs, rank]
    Tensor up;
    double scale = 1;
};

/// What a linear layer multiplies by: the sum of the three terms, with each row multiplied by its gain.
struct AdaptedWeight {
    LinearWeight weight;
    LowRank lowRank;
    Kronecker kronecker;
    /// [outputs], in fp32. It may be undefined, and must be if the layer's bias is trained.
    Tensor gains;
};

/// Changes what linear layers multiply by. engine/adapters has the kinds.
class LinearAdapter {
public:
    LinearAdapter() = default;
    virtual ~LinearAdapter() = default;
    LinearAdapter(const LinearAdapter&) = delete;
    LinearAdapter& operator=(const LinearAdapter&) = delete;

    /// Called for every layer, also for those that it leaves as they are. Autograd records what it computes.
    [[nodiscard]] virtual AdaptedWeight adapt(const Weights& module, LinearWeight weight) const = 0;
};

}  // namespace danlu
