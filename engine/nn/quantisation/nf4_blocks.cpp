#include "nn/quantisation/nf4_blocks.h"

#include <numeric>

#include "nn/kernels/arithmetic.h"
#include "nn/kernels/task.h"

namespace danlu {
namespace {

class Nf4Blocks final : public Quantisation {
public:
    /// The kernel takes four columns at a time.
    [[nodiscard]] const Quantisation* formFor(const Shape& matrix, Packing /*stored*/) const override {
        return matrix[1] % 4 == 0 ? this : nullptr;
    }

    [[nodiscard]] std::vector<Piece> declare(const Shape& matrix) const override {
        return {{kCodes, {matrix[0], matrix[1] / 2}, at::kByte},
                {kScales, {matrix[0], matrix[1] / std::gcd(matrix[1], kBlock)}, at::kFloat}};
    }

    [[nodiscard]] std::vector<Tensor> piecesIn(const Weights& module) const override {
        const Tensor codes = module.optional(kCodes);
        if (!codes.defined()) return {};
        return {codes, module[kScales]};
    }

    [[nodiscard]] Tensor quantise(std::size_t piece, const Tensor& rows) const override {
        const Tensor blocks = rows.reshape({rows.size(0), -1, std::gcd(rows.size(1), kBlock)});
        const Tensor scales = blocks.abs().amax(2, /*keepdim=*/true);
        if (piece == 1) return scales.squeeze(2);
        const Tensor levels = at::tensor(at::ArrayRef<float>(kernels::Nf4Levels().values));
        const Tensor middles = ((levels.slice(0, 1) + levels.slice(0, 0, -1)) / 2).to(rows.device());
        const Tensor codes = at::bucketize(blocks * scales.clamp_min(1e-30).reciprocal(), middles, /*out_int32=*/true)
                                 .view({rows.size(0), -1, 2});
        return codes.select(2, 1).add(codes.select(2, 0), 16).to(at::kByte);
    }

    void dequantise(std::span<const Tensor> pieces, const Tensor& matrix) const override {
        kernels::run({.kernel = kernels::Kernel::WidenNf4,
                      .inputs = {pieces[0], pieces[1]},
                      .outputs = {matrix},
                      .variant = blockOf(pieces)});
    }

    [[nodiscard]] std::int64_t columns(std::span<const Tensor> pieces) const override { return 2 * pieces[0].size(1); }

    [[nodiscard]] std::vector<Tensor> sliceColumns(std::span<const Tensor> pieces, std::int64_t first,
                                                   std::int64_t count) const override {
        const int block = blockOf(pieces);
        if (first % block != 0 || count % block != 0) return {};
        return {pieces[0].narrow(1, first / 2, count / 2), pieces[1].narrow(1, first / block, count / block)};
    }

private:
    static constexpr const char* kCodes = "weight_nf4";
    static constexpr const char* kScales = "weight_absmax";
    static constexpr std::int64_t kBlock = 64;

    [[nodiscard]] int blockOf(std::span<const Tensor> pieces) const {
        return static_cast<int>(columns(pieces) / pieces[1].size(1));
    }
};

}  // namespace

const Quantisation& nf4Blocks() {
    static const Nf4Blocks kFormat;
    return kFormat;
}

}  // namespace danlu
