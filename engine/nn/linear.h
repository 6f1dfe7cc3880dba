#pragma once

#include <span>

#include "nn/pass.h"

namespace danlu {

/// What follows a linear layer's module name in the names of its optional weights.
inline constexpr const char* kLoraDown = "lora_A.weight";
inline constexpr const char* kLoraUp = "lora_B.weight";
inline constexpr const char* kFp8Scale = "weight_scale";

/// Appends the weight and the bias of a linear layer.
void declareLinear(std::vector<WeightSpec>& weights, WeightSpec module);

/// A linear layer. It applies LoRA and fp8 scales if the engine put those among the module's weights.
class Linear {
public:
    /// In the order of parameters(). Sums over several calls are kept in fp32.
    using Gradients = std::array<Tensor, 4>;

    Linear(const Weights& module, const Pass& pass);

    Tensor operator()(const Tensor& x) const;
    /// residual + this layer of x. Only for the end of a unit, where recomputation can skip it.
    [[nodiscard]] Tensor close(const Tensor& residual, const Tensor& x, const Pass& pass) const;

    /// The layers that a fused one consists of: their outputs, side by side, are this layer's.
    [[nodiscard]] std::vector<Linear> splitOutputs(at::IntArrayRef widths) const;
    /// For an input that comes in parts: the outputs of these layers add up to this layer's.
    [[nodiscard]] std::vector<Linear> splitInputs(at::IntArrayRef widths) const;

    // The two halves, for operations that contain a linear layer and have their own backward.
    [[nodiscard]] std::vector<Tensor> parameters() const { return {m_weight, m_bias, m_down, m_up}; }
    /// This layer with an fp8 weight widened to `type`, which forward and backward require.
    [[nodiscard]] Linear widened(at::ScalarType type) const;
    [[nodiscard]] Tensor forward(const Tensor& x) const;
    [[nodiscard]] Tensor inputGradient(const Tensor& gradient) const;
    void addWeightGradients(const Tensor& x, const Tensor& gradient, Gradients& sums) const;

    /// Takes the bias out of this layer, for a kernel that adds it.
    [[nodiscard]] Tensor takeBias() { return std::exchange(m_bias, Tensor()); }

private:
    friend class LinearGroup;

    Tensor m_weight;
    Tensor m_bias;
    Tensor m_down;
    Tensor m_up;
    Tensor m_fp8Scale;
    double m_loraScale;
};

/// Linear layers that read the same input, as those of queries, keys and values do. Their LoRAs' first products are
/// one, and so are their own if the weights are adjacent in memory, as the engine lays them out.
class LinearGroup {
public:
    /// Rows, and LoRA's narrow activation. Backward reads the rows only if a weight is trained.
    struct Input {
        Tensor rows;
        Tensor reduced;
    };
    /// The gradient of each layer's rows, and that of the narrow activation.
    struct Upstream {
        std::vector<Tensor> rows;
        Tensor reduced;
    };

    explicit LinearGroup(std::vector<Linear> layers);

    /// An output for each layer. They may share their memory, which is then free only when all of them are.
    std::vector<Tensor> operator()(const Tensor& x) const { return apply(x, true); }

    // The halves, which work on rows, and need layers that are widened.
    [[nodiscard]] Input input(const Tensor& x) const;
    [[nodiscard]] std::vector<Tensor> forward(const Input& input) const;
    [[nodiscard]] Upstream upstream(const std::vector<Tensor>& gradients) const;
    /// Written to `into`, if that is defined.
    [[nodiscard]] Tensor inputGradient(const Upstream& upstream, Tensor into = {}) const;
    void addWeightGradients(const Input& input, const Upstream& upstream, std::span<Linear::Gradients> sums) const;

private:
    friend class Linear;

    /// Without `computes`, the outputs serve only to be differentiated.
    [[nodiscard]] std::vector<Tensor> apply(const Tensor& x, bool computes) const;
    [[nodiscard]] LinearGroup widened(at::ScalarType type) const;
    /// Undefined unless the weights are adjacent.
    [[nodiscard]] Tensor joinedWeight() const;
    /// Every distinct LoRA's first half, one above the other.
    [[nodiscard]] Tensor joinedDown() const;
    /// A layer's columns of the narrow activation.
    [[nodiscard]] Tensor shareOf(const Tensor& reduced, std::size_t layer) const;
    /// The parts of a split layer have one first half between them.
    [[nodiscard]] bool sharesDown(std::size_t layer) const;

    std::vector<Linear> m_layers;
};

/// Rows, seen with all but the last of these sizes.
inline Tensor withLeadingSizes(const Tensor& rows, at::IntArrayRef sizes) {
    Shape shape = sizes.vec();
    shape.back() = rows.size(1);
    return rows.view(shape);
}

/// Adds `part` to `sum`, which may be undefined at first. From the second part on, the sum is fp32.
void addInFullPrecision(Tensor& sum, const Tensor& part);

/// One scale per row, such that the row's largest value becomes fp8's largest.
Tensor fp8Scale(const Tensor& weight);
Tensor toFp8(const Tensor& weight);

}  // namespace danlu
