#include "nn/swiglu.h"

#include "nn/autograd.h"
#include "nn/kernels/task.h"

namespace danlu {

Tensor swiGlu(const Tensor& x, const Linear& gate, const Linear& up) {
    const std::vector<Tensor> halves = LinearGroup({gate, up})(x);
    return differentiable(halves, [&]() -> Derivation {
        const auto forward = [halves] {
            const Tensor y = kernels::outputLike(halves[0]);
            kernels::run({kernels::Kernel::SwiGlu, {halves[0], halves[1]}, {y}});
            return y;
        };
        // Nothing reads the halves afterwards, so their gradients take their place.
        const auto backward = [halves](const Tensor& gradient) {
            const std::vector<Tensor> both{halves[0].variable_data(), halves[1].variable_data()};
            kernels::run({kernels::Kernel::SwiGluBackward, {gradient, both[0], both[1]}, {both[0], both[1]}});
            return std::vector{both[0], both[1]};
        };
        return {forward(), backward, forward};
    });
}

Tensor sigmoidGated(const Tensor& x, const Tensor& gate) {
    return differentiable({x, gate}, [&]() -> Derivation {
        const auto forward = [x, gate] {
            const Tensor y = kernels::outputLike(x);
            kernels::run({.kernel = kernels::Kernel::SwiGlu,
                          .inputs = {gate, x},
                          .outputs = {y},
                          .variant = kernels::kSigmoidGate});
            return y;
        };
        const auto backward = [x, gate](const Tensor& gradient) {
            std::vector gradients{kernels::outputLike(x), kernels::outputLike(gate)};
            kernels::run({.kernel = kernels::Kernel::SwiGluBackward,
                          .inputs = {gradient, gate, x},
                          .outputs = {gradients[1], gradients[0]},
                          .variant = kernels::kSigmoidGate});
            return gradients;
        };
        return {forward(), backward, forward};
    });
}

}  // namespace danlu
