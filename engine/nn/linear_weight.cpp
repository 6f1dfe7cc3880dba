#include "nn/linear_weight.h"

namespace danlu {

LinearWeight::LinearWeight(Tensor dense) : m_dense(std::move(dense)) {}

LinearWeight::LinearWeight(const Weights& module, const Quantisation* quantisation, bool multipliesInEightBits)
    : m_quantisation(quantisation != nullptr ? quantisation->formIn(module) : nullptr) {
    if (m_quantisation != nullptr) {
        m_pieces = m_quantisation->piecesIn(module);
        if (multipliesInEightBits) prepareEightBits();
        return;
    }
    m_dense = module["weight"];
    // A convolution whose stride equals its kernel is a linear layer on patches.
    if (m_dense.dim() > 2) m_dense = m_dense.flatten(1);
}

std::int64_t LinearWeight::columns() const {
    if (!isQuantised()) return m_dense.size(1);
    return m_columns ? m_columns->second : m_quantisation->columns(m_pieces);
}

void LinearWeight::prepareEightBits() {
    m_transpose = nullptr;
    m_eightBit = m_columns ? std::nullopt : m_quantisation->inEightBits(m_pieces);
    if (m_eightBit && !EightBitMatrix::suits(m_eightBit->values.sizes())) m_eightBit.reset();
}

EightBitMatrix LinearWeight::transposedInEightBits() const {
    if (!m_transpose) return m_eightBit->transposed();
    if (!*m_transpose) *m_transpose = m_eightBit->transposed();
    return **m_transpose;
}

void LinearWeight::dequantiseInto(const Tensor& matrix) const {
    if (!m_columns) return m_quantisation->dequantise(m_pieces, matrix);
    const Tensor whole = matrix.new_empty({rows(), m_quantisation->columns(m_pieces)});
    m_quantisation->dequantise(m_pieces, whole);
    matrix.copy_(whole.narrow(1, m_columns->first, m_columns->second));
}

Tensor LinearWeight::to(at::ScalarType type) const {
    if (!isQuantised()) return m_dense.to(type);
    Tensor matrix = emptyRows(rows(), type);
    dequantiseInto(matrix);
    return matrix;
}

Tensor LinearWeight::emptyRows(std::int64_t count, at::ScalarType type) const {
    return at::empty({count, columns()}, m_pieces.front().options().dtype(type));
}

std::vector<LinearWeight> LinearWeight::split(at::IntArrayRef widths, int dimension) const {
    std::vector<LinearWeight> parts;
    if (!isQuantised()) {
        for (const Tensor& part : m_dense.split_with_sizes(widths, dimension)) parts.emplace_back(part);
        return parts;
    }
    std::int64_t first = 0;
    for (const std::int64_t width : widths) {
        LinearWeight& part = parts.emplace_back(*this);
        if (dimension == 0) {
            for (Tensor& piece : part.m_pieces) piece = piece.narrow(0, first, width);
        } else if (m_columns) {
            part.m_columns = {m_columns->first + first, width};
        } else if (std::vector<Tensor> sliced = m_quantisation->sliceColumns(m_pieces, first, width); !sliced.empty()) {
            part.m_pieces = std::move(sliced);
        } else {
            part.m_columns = {first, width};
        }
        // A part that starts within a tile would be misaligned for cuBLAS.
        if (m_eightBit && EightBitMatrix::suits({first, width})) {
            part.prepareEightBits();
        } else {
            part.m_eightBit.reset();
        }
        first += width;
    }
    return parts;
}

}  // namespace danlu
