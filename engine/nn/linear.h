#pragma once

#include <span>

#include "nn/linear_weight.h"
#include "nn/pass.h"

namespace danlu {

/// Appends the weight and the bias of a linear layer.
void declareLinear(std::vector<WeightSpec>& weights, WeightSpec module);

/// What autograd may differentiate in a linear layer, or the gradients of that. Any of them may be undefined.
struct LinearTensors {
    Tensor weight;
    Tensor bias;
    /// The two factors of its LowRank.
    Tensor down;
    Tensor up;
    KroneckerFactors kronecker;
    Tensor gains;
};

/// Always in the same order, so that an operation's gradients line up with its inputs.
void append(std::vector<Tensor>& list, LinearTensors tensors);

/// A linear layer. The pass tells it how its matrix is stored and what adapts it.
class Linear {
public:
    Linear(const Weights& module, const Pass& pass);

    Tensor operator()(const Tensor& x) const;
    /// residual + this layer of x. Only for the end of a unit, where recomputation can skip it.
    [[nodiscard]] Tensor addToResidual(const Tensor& residual, const Tensor& x, const Pass& pass) const;
    /// For a result that backward reads and that is far smaller than `x`: selective checkpointing keeps it.
    [[nodiscard]] Tensor once(const Tensor& x, Pass& pass) const;
    /// Zeros that have this layer's backward, for a recomputation that does not read the result.
    [[nodiscard]] Tensor uncomputed(const Tensor& x) const;

    /// The layers that a fused one consists of: their outputs, side by side, are this layer's.
    [[nodiscard]] std::vector<Linear> splitOutputs(at::IntArrayRef widths) const;
    /// For an input that comes in parts: the outputs of these layers add up to this layer's.
    [[nodiscard]] std::vector<Linear> splitInputs(at::IntArrayRef widths) const;

    // The two halves, for operations that contain a linear layer and have their own backward.
    [[nodiscard]] LinearTensors parameters() const {
        return {m_weight.dense(), m_bias, m_lowRank.down, m_lowRank.up, m_kronecker.factors(), m_gains};
    }
    [[nodiscard]] std::int64_t outputs() const { return m_weight.rows(); }
    /// This layer with a quantised matrix made dense in `type`, which forward and backward require. One that multiplies
    /// in 8 bits stays as it is.
    [[nodiscard]] Linear dequantised(at::ScalarType type) const;
    [[nodiscard]] Tensor forward(const Tensor& x) const;
    [[nodiscard]] Tensor inputGradient(const Tensor& gradient) const;
    /// Sums over several calls are kept in fp32.
    void addWeightGradients(const Tensor& x, const Tensor& gradient, LinearTensors& sums) const;

    /// Takes the bias out of this layer, for a kernel that adds it.
    [[nodiscard]] Tensor takeBias() { return std::exchange(m_bias, Tensor()); }

private:
    friend class LinearGroup;

    LinearWeight m_weight;
    Tensor m_bias;
    LowRank m_lowRank;
    Kronecker m_kronecker;
    Tensor m_gains;
};

/// Linear layers that read the same input, as those of queries, keys and values do. The first products of their
/// low-rank terms, which must have the same scale, are made as one. So are their own products if the matrices are
/// adjacent in memory, as the engine lays them out.
class LinearGroup {
public:
    /// Rows, and the narrow activation of the low-rank terms. Backward reads the rows only if a weight is trained.
    struct Input {
        Tensor rows;
        Tensor reduced;
        /// By layer, the outputs before their gains. If forward has not kept them, backward computes them again.
        std::vector<Tensor> ungained;
    };
    /// The gradient of each layer's rows, and that of the narrow activation.
    struct Upstream {
        /// Before any gains.
        std::vector<Tensor> rows;
        Tensor reduced;
        /// By layer: after the gains, and Kronecker::unmixed.
        std::vector<Tensor> given;
        std::vector<Tensor> unmixed;
    };

    explicit LinearGroup(std::vector<Linear> layers);

    /// An output for each layer. They may share their memory, which is then free only when all of them are.
    std::vector<Tensor> operator()(const Tensor& x) const { return apply(x, true); }

    // The halves, which work on rows, and need layers that are dequantised.
    [[nodiscard]] Input input(const Tensor& x) const;
    [[nodiscard]] std::vector<Tensor> forward(const Input& input) const { return forward(input, nullptr); }
    /// Unless `ungained` is null, it receives Input::ungained.
    [[nodiscard]] std::vector<Tensor> forward(const Input& input, std::vector<Tensor>* ungained) const;
    [[nodiscard]] Upstream upstream(const std::vector<Tensor>& gradients) const;
    /// Written to `into`, if that is defined.
    [[nodiscard]] Tensor inputGradient(const Upstream& upstream, Tensor into = {}) const;
    void addWeightGradients(const Input& input, const Upstream& upstream, std::span<LinearTensors> sums) const;

private:
    friend class Linear;

    /// Without `computes`, the outputs serve only to be differentiated.
    [[nodiscard]] std::vector<Tensor> apply(const Tensor& x, bool computes) const;
    [[nodiscard]] LinearGroup dequantised(at::ScalarType type) const;
    /// With the matrices, the low-rank terms and the biases.
    [[nodiscard]] std::vector<Tensor> products(const Input& input) const;
    /// With the Kronecker terms too. A layer that has gains is left without them and without its bias.
    [[nodiscard]] std::vector<Tensor> beforeGains(const Input& input) const;
    /// Those of the Kronecker terms and of the gains.
    void addAdaptationGradients(const Input& input, const Upstream& upstream, std::span<LinearTensors> sums) const;
    /// Undefined unless the weights are adjacent.
    [[nodiscard]] Tensor joinedWeight() const;
    /// Every distinct `down`, one above the other.
    [[nodiscard]] Tensor joinedDown() const;
    /// A layer's columns of the narrow activation.
    [[nodiscard]] Tensor shareOf(const Tensor& reduced, std::size_t layer) const;
    /// The parts of a split layer have one `down` between them.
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

}  // namespace danlu
