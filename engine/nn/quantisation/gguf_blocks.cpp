#include "nn/quantisation/gguf_blocks.h"

#include <deque>

#include "nn/kernels/task.h"
#include "weights/gguf/gguf.h"

namespace danlu {
namespace {

class GgufBlocks final : public Quantisation {
public:
    explicit GgufBlocks(gguf::Type type)
        : m_type(type),
          m_block(gguf::blockSizeOf(type)),
          m_name("weight_gguf_" + std::to_string(static_cast<int>(type))) {}

    static const std::deque<GgufBlocks>& forms() {
        static const std::deque<GgufBlocks> kForms(gguf::kBlockTypes.begin(), gguf::kBlockTypes.end());
        return kForms;
    }

    /// ComfyUI's converter lets blocks run on from row to row where they do not divide one. Such a matrix stays dense.
    [[nodiscard]] const Quantisation* formFor(const Shape& matrix, Packing stored) const override {
        const auto type =
            stored.kind == Packing::Kind::Gguf ? static_cast<gguf::Type>(stored.variant) : gguf::Type::Q8_0;
        const auto form = std::ranges::find(forms(), type, &GgufBlocks::m_type);
        return form != forms().end() && matrix[1] % form->m_block.values == 0 ? &*form : nullptr;
    }

    [[nodiscard]] const Quantisation* formIn(const Weights& module) const override {
        return firstFormIn(forms(), module);
    }
    [[nodiscard]] std::optional<Packing> packing() const override {
        return Packing{Packing::Kind::Gguf, static_cast<int>(m_type)};
    }

    [[nodiscard]] std::vector<Piece> declare(const Shape& matrix) const override {
        return {{m_name, {matrix[0], bytesOf(matrix[1])}, at::kByte}};
    }

    [[nodiscard]] std::vector<Tensor> piecesIn(const Weights& module) const override {
        const Tensor blocks = module.optional(m_name);
        if (!blocks.defined()) return {};
        return {blocks};
    }

    /// As ggml rounds: halves away from zero, and with the scale that is not yet in fp16.
    [[nodiscard]] Tensor quantise(std::size_t /*piece*/, const Tensor& rows) const override {
        TORCH_INTERNAL_ASSERT(m_type == gguf::Type::Q8_0);
        const Tensor blocks = rows.reshape({-1, m_block.values});
        const Tensor scales = blocks.abs().amax(1, /*keepdim=*/true) / 127;
        const Tensor values = (blocks.abs() * scales.clamp_min(1e-30).reciprocal() + 0.5).floor_() * blocks.sign();
        return at::cat({scales.to(at::kHalf).view(at::kByte), values.to(at::kChar).view(at::kByte)}, 1)
            .view({rows.size(0), -1});
    }

    void dequantise(std::span<const Tensor> pieces, const Tensor& matrix) const override {
        kernels::run({.kernel = kernels::Kernel::WidenGguf,
                      .inputs = {pieces[0]},
                      .outputs = {matrix},
                      .variant = static_cast<int>(m_type)});
    }

    [[nodiscard]] std::int64_t columns(std::span<const Tensor> pieces) const override {
        return pieces[0].size(1) / m_block.bytes * m_block.values;
    }

    [[nodiscard]] std::vector<Tensor> sliceColumns(std::span<const Tensor> pieces, std::int64_t first,
                                                   std::int64_t count) const override {
        if (first % m_block.values != 0 || count % m_block.values != 0) return {};
        return {pieces[0].narrow(1, bytesOf(first), bytesOf(count))};
    }

private:
    [[nodiscard]] std::int64_t bytesOf(std::int64_t values) const { return values / m_block.values * m_block.bytes; }

    gguf::Type m_type;
    gguf::BlockSize m_block;
    std::string m_name;
};

}  // namespace

const Quantisation& ggufBlocks() {
    return GgufBlocks::forms().front();
}

}  // namespace danlu
