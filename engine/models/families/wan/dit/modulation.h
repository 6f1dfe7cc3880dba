#pragma once

#include "nn/linear.h"
#include "nn/norms.h"

namespace danlu::wan {

/// Shifts, scales and gates a rank's tokens by their timestep. A clip has one, or a second for its first frame, whose
/// tokens are then treated apart. The makers give every token its own modulation instead, which in bf16 takes twelve
/// times the memory of the tokens.
class Modulation {
public:
    /// `values` has a row for each timestep, and in it shift, scale and gate for each branch in turn. `inputs` are the
    /// unit's: "first_frame" is empty, and as wide as the number of tokens that take the first of two rows.
    Modulation(const Tensor& values_BKMD, const TensorMap& inputs, const Pass& pass);

    [[nodiscard]] Branch branch(const Tensor& x_BND, int index, double epsilon) const;
    /// These are nn/residual.h's.
    [[nodiscard]] Tensor addGated(const Tensor& x_BND, const Tensor& y_BND, int branch) const;
    [[nodiscard]] Tensor closeWithFeedForward(const Tensor& x_BND, const Tensor& input_BND, int branch,
                                              const Linear& expand, const Linear& contract, const Pass& pass) const;

private:
    /// Takes the same stretch of tokens from each tensor, and the stretch's values, each [B, 1, D].
    using Operation = std::function<Tensor(const std::vector<Tensor>& tokens, const std::vector<Tensor>& values)>;

    [[nodiscard]] Tensor byStretch(const std::vector<Tensor>& tokens, const Operation& operation) const;

    /// By stretch.
    Shape m_lengths;
    std::vector<std::vector<Tensor>> m_values;
};

}  // namespace danlu::wan
