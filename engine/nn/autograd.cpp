#include "nn/autograd.h"

#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include <algorithm>

namespace danlu {
namespace {

namespace autograd = torch::autograd;

class HandWrittenNode final : public autograd::Node {
public:
    HandWrittenNode(autograd::edge_list&& inputs, JointDerivation derivation)
        : Node(std::move(inputs)), m_backward(std::move(derivation.backward)), m_again(std::move(derivation.again)) {}

    [[nodiscard]] const std::function<Tensor()>& again() const { return m_again; }

    void release_variables() override {
        m_backward = nullptr;
        m_again = nullptr;
    }

private:
    autograd::variable_list apply(autograd::variable_list&& gradients) override {
        return std::ranges::any_of(gradients, &Tensor::defined) ? m_backward(gradients)
                                                                : autograd::variable_list(num_outputs());
    }

    decltype(JointDerivation::backward) m_backward;
    std::function<Tensor()> m_again;
};

/// LibTorch moved from shared_ptr to intrusive_ptr for its nodes; an edge tells which this release has.
template <class Pointer = decltype(autograd::Edge::function)>
Pointer makeNode(autograd::edge_list&& inputs, JointDerivation derivation) {
    using Node = std::conditional_t<sizeof(Pointer) != 0, HandWrittenNode, void>;
    if constexpr (std::is_same_v<Pointer, std::shared_ptr<autograd::Node>>) {
        return std::make_shared<Node>(std::move(inputs), std::move(derivation));
    } else {
        return c10::make_intrusive<Node>(std::move(inputs), std::move(derivation));
    }
}

}  // namespace

std::vector<Tensor> jointlyDifferentiable(const std::vector<Tensor>& inputs,
                                          const std::function<JointDerivation()>& forward) {
    JointDerivation derivation = [&] {
        const at::NoGradGuard unrecorded;
        return forward();
    }();
    std::vector<Tensor> outputs = std::move(derivation.outputs);
    // Fresh handles on the data: the backward function may hold the originals without owning itself.
    for (Tensor& output : outputs) output = output.variable_data();
    if (at::GradMode::is_enabled() && std::ranges::any_of(inputs, needsGradient)) {
        autograd::set_history(outputs, makeNode(autograd::collect_next_edges(inputs), std::move(derivation)));
    }
    return outputs;
}

Tensor differentiable(const std::vector<Tensor>& inputs, const std::function<Derivation()>& forward) {
    const auto joint = [&]() -> JointDerivation {
        Derivation one = forward();
        auto backward = [only = std::move(one.backward)](const auto& gradients) { return only(gradients[0]); };
        return {{std::move(one.output)}, std::move(backward), std::move(one.again)};
    };
    return jointlyDifferentiable(inputs, joint).front();
}

Saved::Saved(const Tensor& tensor) {
    const auto* node = tensor.defined() ? dynamic_cast<const HandWrittenNode*>(tensor.grad_fn().get()) : nullptr;
    if (node != nullptr && tensor.output_nr() == 0) m_again = node->again();
    if (!m_again) m_tensor = tensor;
}

std::vector<Tensor> differentiate(const std::vector<Tensor>& outputs, const std::vector<Tensor>& outputGradients,
                                  const std::vector<Tensor>& leaves) {
    if (outputs.empty() || leaves.empty()) return std::vector<Tensor>(leaves.size());
    c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
    return autograd::grad(outputs, leaves, outputGradients, /*retain_graph=*/false, /*create_graph=*/false,
                          /*allow_unused=*/true);
}

}  // namespace danlu
