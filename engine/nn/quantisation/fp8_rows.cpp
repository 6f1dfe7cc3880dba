#include "nn/quantisation/fp8_rows.h"

#include "nn/kernels/task.h"

namespace danlu {
namespace {

class Fp8Rows final : public Quantisation {
public:
    [[nodiscard]] std::vector<Piece> declare(const Shape& matrix) const override {
        return {{"weight", matrix, at::kFloat8_e4m3fn}, {kScales, {matrix[0], 1}, at::kFloat}};
    }

    [[nodiscard]] std::vector<Tensor> piecesIn(const Weights& module) const override {
        const Tensor scales = module.optional(kScales);
        if (!scales.defined()) return {};
        return {module["weight"], scales};
    }

    [[nodiscard]] Tensor quantise(std::size_t piece, const Tensor& rows) const override {
        Tensor scales = rows.abs().amax(1, /*keepdim=*/true).clamp_min(1e-12) / kLargest;
        if (piece == 1) return scales;
        // The cast turns an overflow into NaN.
        return (rows / scales).clamp_(-kLargest, kLargest).to(at::kFloat8_e4m3fn);
    }

    [[nodiscard]] std::vector<Tensor> adopt(const Shape& matrix, std::span<const Tensor> stored) const override {
        const Tensor& values = stored.front();
        if (stored.size() > 2 || values.scalar_type() != at::kFloat8_e4m3fn || values.sizes().vec() != matrix)
            return {};
        const Tensor scales = stored.size() == 2 ? stored[1] : at::ones({1});
        if (scales.numel() != 1 && scales.numel() != matrix[0]) return {};
        return {values, scales.to(at::kFloat).reshape({-1, 1}).expand({matrix[0], 1})};
    }

    void dequantise(std::span<const Tensor> pieces, const Tensor& matrix) const override {
        kernels::run({kernels::Kernel::Widen, {pieces[0], pieces[1]}, {matrix}});
    }

    [[nodiscard]] std::optional<EightBitMatrix> inEightBits(std::span<const Tensor> pieces) const override {
        return EightBitMatrix{.values = pieces[0], .outputScales = pieces[1].squeeze(1)};
    }

    [[nodiscard]] std::int64_t columns(std::span<const Tensor> pieces) const override { return pieces[0].size(1); }

    [[nodiscard]] std::vector<Tensor> sliceColumns(std::span<const Tensor> pieces, std::int64_t first,
                                                   std::int64_t count) const override {
        return {pieces[0].narrow(1, first, count), pieces[1]};
    }

private:
    static constexpr const char* kScales = "weight_scale";
    static constexpr double kLargest = 448;
};

}  // namespace

const Quantisation& fp8Rows() {
    static const Fp8Rows kFormat;
    return kFormat;
}

}  // namespace danlu
