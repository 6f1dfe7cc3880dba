#include "nn/adaptation/output_gains.h"

#include "nn/kernels/task.h"

namespace danlu {

void applyGains(const Tensor& ungained, const Tensor& gains, const Tensor& bias, const Tensor& output) {
    // Without a bias the gated sum's backward serves, which is a plain product.
    if (bias.defined()) {
        kernels::run({kernels::Kernel::GatedSum, {bias.expand(ungained.sizes()), ungained, gains}, {output}});
    } else {
        kernels::run({kernels::Kernel::GatedSumBackward, {ungained, gains}, {output}});
    }
}

Tensor gradientBeforeGains(const Tensor& gradient, const Tensor& gains) {
    Tensor result = kernels::outputLike(gradient);
    applyGains(gradient, gains, {}, result);
    return result;
}

Tensor gradientOfGains(const Tensor& gradient, const Tensor& gains, const Tensor& ungained) {
    return kernels::run({kernels::Kernel::GatedSumBackward, {gradient, gains, ungained}, {ungained}, {gains}})[0];
}

}  // namespace danlu
