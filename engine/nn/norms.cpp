#include "nn/norms.h"

#include "nn/autograd.h"
#include "nn/kernels/task.h"

namespace danlu {
namespace {

using kernels::Kernel;

Tensor ifTrained(const Tensor& parameter) {
    return needsGradient(parameter) ? parameter : Tensor();
}

Tensor roomForGradient(const Tensor& x) {
    return x.requires_grad() ? kernels::outputLike(x) : Tensor();
}

/// `shape` is that of the rows over which the norm is taken.
Tensor rmsNormAs(const Shape& shape, const Tensor& x, const Tensor& gain, const Tensor& turns, double epsilon,
                 int pairDistance = 1) {
    return differentiable({x, gain}, [&]() -> Derivation {
        const auto forward = [=] {
            const Tensor y = kernels::outputLike(x);
            kernels::run(
                {Kernel::RmsNorm, {x.reshape(shape), gain, turns}, {y.view(shape)}, {}, epsilon, pairDistance});
            return y;
        };
        const auto backward = [=](const Tensor& dy) -> std::vector<Tensor> {
            const Tensor dx = roomForGradient(x);
            return {dx, kernels::run({Kernel::RmsNormBackward,
                                      {dy.reshape(shape), x.reshape(shape), gain, turns},
                                      {dx.defined() ? dx.view(shape) : dx},
                                      {ifTrained(gain)},
                                      epsilon,
                                      pairDistance})[0]};
        };
        return {forward(), backward, forward};
    });
}

Branch branchWith(Kernel norm, const Tensor& x, const Tensor& gain, const Tensor& shift, double epsilon,
                  const Shape& segments = {}) {
    // The RMS norm's kernels take RoPE's turns before their last input.
    const bool isRms = norm == Kernel::RmsNorm;
    const std::vector<Tensor> outputs = jointlyDifferentiable({x, gain, shift}, [&]() -> JointDerivation {
        const auto forward = [=] {
            const Tensor y = kernels::outputLike(x);
            kernels::runBySegment(
                {norm, {x, gain, isRms ? Tensor() : shift, isRms ? shift : Tensor()}, {y}, {}, epsilon}, segments);
            return y;
        };
        const auto backward = [=](const std::vector<Tensor>& gradients) -> std::vector<Tensor> {
            if (!gradients[0].defined()) return {gradients[1], {}, {}};
            const Tensor dx = roomForGradient(x);
            const auto [dgain, dshift] = kernels::runBySegment(
                {isRms ? Kernel::RmsNormBackward : Kernel::LayerNormBackward,
                 {gradients[0], x, gain, isRms ? Tensor() : gradients[1], isRms ? gradients[1] : Tensor()},
                 {dx},
                 {ifTrained(gain), ifTrained(shift)},
                 epsilon},
                segments);
            return {dx, dgain, dshift};
        };
        return {{forward(), x}, backward, forward};
    });
    return {outputs[0], x.requires_grad() ? outputs[1] : x};
}

}  // namespace

Branch branchWithLayerNorm(const Tensor& x, const Tensor& gain, const Tensor& shift, double epsilon) {
    return branchWith(Kernel::LayerNorm, x, gain, shift, epsilon);
}

Tensor layerNorm(const Tensor& x, const Tensor& gain, const Tensor& shift, double epsilon) {
    return branchWithLayerNorm(x, gain, shift, epsilon).normed;
}

Tensor rmsNorm(const Tensor& x, const Tensor& gain, double epsilon) {
    return rmsNormAs(x.sizes().vec(), x, gain, {}, epsilon);
}

Branch branchWithRmsNorm(const Tensor& x, const Tensor& gain, double epsilon, const Tensor& shift,
                         const Shape& segments) {
    return branchWith(Kernel::RmsNorm, x, gain, shift, epsilon, segments);
}

Tensor addRmsNorm(const Tensor& residual, const Tensor& x, const Tensor& gain, double epsilon, bool computes) {
    return differentiable({residual, x, gain}, [&]() -> Derivation {
        const auto backward = [x, gain, epsilon](const Tensor& dy) -> std::vector<Tensor> {
            const Tensor dx = roomForGradient(x);
            return {dy, dx,
                    kernels::run({Kernel::RmsNormBackward, {dy, x, gain}, {dx}, {ifTrained(gain)}, epsilon})[0]};
        };
        if (!computes) return {residual, backward};
        const Tensor sum = kernels::outputLike(x);
        kernels::run({Kernel::RmsNorm, {x, gain, {}, residual}, {sum}, {}, epsilon});
        return {sum, backward};
    });
}

Tensor rmsNormOfHeads(const Tensor& x_BNHD, const Tensor& gain, double epsilon, const Tensor& table) {
    const Shape shape{x_BNHD.size(0), x_BNHD.size(1), x_BNHD.size(2) * x_BNHD.size(3) / gain.size(0), gain.size(0)};
    return rmsNormAs(shape, x_BNHD, gain, table.defined() ? table.flatten(-2) : table, epsilon);
}

Tensor rmsNormOfHeadsInHalves(const Tensor& x_BNHD, const Tensor& gain, double epsilon, const Tensor& table) {
    TORCH_CHECK(table.size(-1) > 1, "Halves of one channel are adjacent pairs");
    return rmsNormAs(x_BNHD.sizes().vec(), x_BNHD, gain, table.flatten(-2), epsilon, static_cast<int>(table.size(-1)));
}

}  // namespace danlu
