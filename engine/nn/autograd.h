#pragma once

#include "nn/unit.h"

// The only door to LibTorch's autograd, whose headers are slow to compile.

namespace danlu {

/// From the gradient of an operation's output to those of its inputs, in order; undefined where none is needed.
using Backward = std::function<std::vector<Tensor>(const Tensor& gradient)>;

/// An operation's output, and a function that holds exactly the tensors that its backward needs.
struct Derivation {
    Tensor output;
    Backward backward;
    /// Computes the output again, where that is cheap and needs only what `backward` holds. See Saved.
    std::function<Tensor()> again;
};

/// Runs `forward` unrecorded, and records it as one operation on `inputs`, some of which may be undefined.
Tensor differentiable(const std::vector<Tensor>& inputs, const std::function<Derivation()>& forward);

/// The same for an operation with several outputs. The gradient of one that nothing has read is undefined.
struct JointDerivation {
    std::vector<Tensor> outputs;
    std::function<std::vector<Tensor>(const std::vector<Tensor>& gradients)> backward;
    /// For the first output.
    std::function<Tensor()> again;
};

std::vector<Tensor> jointlyDifferentiable(const std::vector<Tensor>& inputs,
                                          const std::function<JointDerivation()>& forward);

/// A tensor that a backward function will read. If the operation that made it can make it again, as a norm can, this
/// holds no memory meanwhile.
class Saved {
public:
    Saved() = default;
    explicit Saved(const Tensor& tensor);

    [[nodiscard]] Tensor get() const { return m_again ? m_again() : m_tensor; }

private:
    Tensor m_tensor;
    std::function<Tensor()> m_again;
};

inline bool needsGradient(const Tensor& tensor) {
    return tensor.defined() && tensor.requires_grad();
}

/// The gradients of `leaves`, undefined for those that `outputs` do not depend on. Runs on the calling thread, so
/// that backward may enter collectives, and frees the graph as it goes.
std::vector<Tensor> differentiate(const std::vector<Tensor>& outputs, const std::vector<Tensor>& outputGradients,
                                  const std::vector<Tensor>& leaves);

}  // namespace danlu
