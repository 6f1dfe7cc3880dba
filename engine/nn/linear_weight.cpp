#include "nn/linear_weight.h"

namespace danlu {

LinearWeight::LinearWeight(Tensor dense) : m_dense(std::move(dense)) {}

LinearWeight::LinearWeight(const Weights& module, const Quantisation* quantisation)
    : m_quantisation(quantisation),
      m_pieces(quantisation != nullptr ? quantisation->piecesIn(module) : std::vector<Tensor>()) {
    if (isQuantised()) return;
    m_dense = module["weight"];
    // A convolution whose stride equals its kernel is a linear layer on patches.
    if (m_dense.dim() > 2) m_dense = m_dense.flatten(1);
}

Tensor LinearWeight::to(at::ScalarType type) const {
    if (!isQuantised()) return m_dense.to(type);
    Tensor matrix = emptyRows(rows(), type);
    dequantiseInto(matrix);
    return matrix;
}

Tensor LinearWeight::emptyRows(std::int64_t count, at::ScalarType type) const {
    return at::empty({count, m_quantisation->columns(m_pieces)}, m_pieces.front().options().dtype(type));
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
        } else {
            part.m_pieces = m_quantisation->sliceColumns(m_pieces, first, width);
        }
        first += width;
    }
    return parts;
}

}  // namespace danlu
