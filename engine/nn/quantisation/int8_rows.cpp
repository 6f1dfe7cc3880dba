#include "nn/quantisation/int8_rows.h"

#include <array>

#include "nn/kernels/task.h"

namespace danlu {
namespace {

class Int8Rows final : public Quantisation {
public:
    explicit Int8Rows(int group) : m_group(group), m_scales("weight_scale_" + std::to_string(group)) {}

    static const std::array<Int8Rows, 5>& forms() {
        static const std::array<Int8Rows, 5> kForms{Int8Rows(256), Int8Rows(64), Int8Rows(16), Int8Rows(4),
                                                    Int8Rows(1)};
        return kForms;
    }

    [[nodiscard]] const Quantisation* formFor(const Shape& matrix, Packing stored) const override {
        const bool keeps = stored.kind == Packing::Kind::Int8Rows && stored.variant <= kernels::kSpan;
        return &*std::ranges::find(forms(), keeps ? stored.variant : rotationFor(matrix[1]), &Int8Rows::m_group);
    }

    [[nodiscard]] const Quantisation* formIn(const Weights& module) const override {
        return firstFormIn(forms(), module);
    }
    [[nodiscard]] std::optional<Packing> packing() const override { return Packing{Packing::Kind::Int8Rows, m_group}; }

    [[nodiscard]] std::vector<Piece> declare(const Shape& matrix) const override {
        return {{"weight", matrix, at::kChar}, {m_scales, {matrix[0], 1}, at::kFloat}};
    }

    [[nodiscard]] std::vector<Tensor> piecesIn(const Weights& module) const override {
        const Tensor scales = module.optional(m_scales);
        if (!scales.defined()) return {};
        return {module["weight"], scales};
    }

    [[nodiscard]] Tensor quantise(std::size_t piece, const Tensor& rows) const override {
        const std::array pieces{rows.new_empty(rows.sizes(), at::kChar), rows.new_empty({rows.size(0), 1})};
        kernels::run({.kernel = kernels::Kernel::Quantise, .inputs = {rows}, .outputs = pieces, .variant = m_group});
        return pieces.at(piece);
    }

    void dequantise(std::span<const Tensor> pieces, const Tensor& matrix) const override {
        kernels::run({.kernel = kernels::Kernel::Rescale,
                      .inputs = {pieces[0], pieces[1]},
                      .outputs = {matrix},
                      .variant = m_group});
    }

    [[nodiscard]] std::optional<EightBitMatrix> inEightBits(std::span<const Tensor> pieces) const override {
        return EightBitMatrix{.values = pieces[0], .outputScales = pieces[1].squeeze(1), .inputGroup = m_group};
    }

    [[nodiscard]] std::int64_t columns(std::span<const Tensor> pieces) const override { return pieces[0].size(1); }

    [[nodiscard]] std::vector<Tensor> sliceColumns(std::span<const Tensor> pieces, std::int64_t first,
                                                   std::int64_t count) const override {
        if (first % m_group != 0 || count % m_group != 0) return {};
        return {pieces[0].narrow(1, first, count), pieces[1]};
    }

private:
    int m_group;
    std::string m_scales;
};

}  // namespace

const Quantisation& int8Rows() {
    return Int8Rows::forms().front();
}

}  // namespace danlu
