// Blocks lead every shape here. The products are then a few large ones, where a batch of rows would make many small.

#include "nn/adaptation/kronecker.h"

namespace danlu {
namespace {

Tensor forEachBlock(const Tensor& matrix, const Tensor& blocks) {
    return matrix.expand({blocks.size(0), -1, -1});
}

Tensor blockProducts(const Tensor& blocks, const Tensor& matrix) {
    return blocks.bmm(forEachBlock(matrix, blocks));
}

Tensor mixedBlocks(const Tensor& mix, const Tensor& blocks) {
    return mix.mm(blocks.contiguous().flatten(1)).view({mix.size(0), blocks.size(1), blocks.size(2)});
}

}  // namespace

std::vector<Kronecker> Kronecker::split(at::IntArrayRef widths, int dimension) const {
    std::vector<Kronecker> parts(widths.size(), *this);
    if (!defined()) return parts;
    const std::int64_t block = blockWidth(dimension);
    std::int64_t first = m_offsets.at(dimension);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::int64_t end = first + widths[i];
        parts[i].m_factors.mix = m_factors.mix.slice(dimension, first / block, (end + block - 1) / block);
        parts[i].m_offsets.at(dimension) = first % block;
        first = end;
    }
    return parts;
}

void Kronecker::addOutput(const Tensor& input, const Tensor& output) const {
    const auto& [mix, down, up] = m_factors;
    const Tensor mixed = mixedBlocks(mix, blockProducts(blocksOf(input, 1), down.t()));
    addBlocks(output, 0, mixed, up.defined() ? up.t() : up);
}

Tensor Kronecker::unmixed(const Tensor& gradient) const {
    return mixedBlocks(m_factors.mix.t(), beforeUp(blocksOf(gradient, 0)));
}

void Kronecker::addInputGradient(const Tensor& unmixed, const Tensor& inputGradient) const {
    addBlocks(inputGradient, 1, unmixed, m_factors.down);
}

KroneckerFactors Kronecker::gradients(const Tensor& input, const Tensor& gradient, const Tensor& unmixed) const {
    const auto& [mix, down, up] = m_factors;
    const Tensor inputBlocks = blocksOf(input, 1);
    const Tensor gradientBlocks = blocksOf(gradient, 0);
    // It may be as large as the output, so it is computed again rather than kept.
    const Tensor reduced = blockProducts(inputBlocks, down.t());
    // By row, since one product over all rows would have too few results to occupy a GPU.
    return {.mix = beforeUp(gradientBlocks).transpose(0, 1).bmm(reduced.permute({1, 2, 0})).sum(0),
            .down = unmixed.mT().bmm(inputBlocks).sum(0),
            .up = up.defined() ? gradientBlocks.mT().bmm(mixedBlocks(mix, reduced)).sum(0) : Tensor()};
}

std::int64_t Kronecker::blockWidth(int dimension) const {
    return (dimension == 0 && m_factors.up.defined() ? m_factors.up : m_factors.down).size(dimension);
}

Tensor Kronecker::blocksOf(const Tensor& rows, int dimension) const {
    const Shape grid{m_factors.mix.size(dimension), blockWidth(dimension)};
    Tensor whole = rows;
    if (rows.size(1) != grid[0] * grid[1]) {
        whole = rows.new_zeros({rows.size(0), grid[0] * grid[1]});
        whole.narrow(1, m_offsets.at(dimension), rows.size(1)).copy_(rows);
    }
    return whole.unflatten(1, grid).transpose(0, 1);
}

void Kronecker::addBlocks(const Tensor& rows, int dimension, const Tensor& blocks, const Tensor& matrix) const {
    const std::int64_t width = blocks.size(0) * blockWidth(dimension);
    const Tensor whole = rows.size(1) == width ? rows : rows.new_zeros({rows.size(0), width});
    const Tensor target = blocksOf(whole, dimension);
    matrix.defined() ? target.baddbmm_(blocks, forEachBlock(matrix, blocks)) : target.add_(blocks);
    if (!whole.is_same(rows)) rows.add_(whole.narrow(1, m_offsets.at(dimension), rows.size(1)));
}

Tensor Kronecker::beforeUp(const Tensor& gradientBlocks) const {
    return m_factors.up.defined() ? blockProducts(gradientBlocks, m_factors.up) : gradientBlocks;
}

}  // namespace danlu
