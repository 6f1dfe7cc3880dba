#include "train/optimizers/adamw.h"

#include "nn/kernels/adamw8.h"

namespace danlu {
namespace {

constexpr double kBeta1 = 0.9;
constexpr double kBeta2 = 0.999;
constexpr double kEpsilon = 1e-8;

/// In one call of LibTorch's fused kernel, which also scales the gradients.
void updateInFp32(const std::vector<AdamWOperands>& operands, double learningRate, double weightDecay,
                  double gradientScale) {
    const at::TensorOptions options = operands.front().gradient.options();
    std::vector<Tensor> weights;
    std::vector<Tensor> gradients;
    std::vector<Tensor> means;
    std::vector<Tensor> variances;
    std::vector<Tensor> steps;
    std::map<std::int64_t, Tensor> counts;
    for (const AdamWOperands& each : operands) {
        weights.push_back(each.weights);
        gradients.push_back(each.gradient);
        means.push_back(each.mean->load());
        variances.push_back(each.variance->load());
        Tensor& count = counts[each.number];
        if (!count.defined()) count = at::full({}, each.number, options);
        steps.push_back(count);
    }
    const Tensor divisor = at::full({}, 1 / gradientScale, options);
    if (!divisor.is_meta()) {
        at::_fused_adamw_(weights, gradients, means, variances, {}, steps, learningRate, kBeta1, kBeta2, weightDecay,
                          kEpsilon, /*amsgrad=*/false, /*maximize=*/false, divisor);
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
        operands[i].mean->store(means[i]);
        operands[i].variance->store(variances[i]);
    }
}

void updateIn8Bits(const AdamWOperands& operands, double learningRate, double weightDecay) {
    const auto number = static_cast<double>(operands.number);
    kernels::runOnCpu({.weights = operands.weights.data_ptr<float>(),
                       .gradients = operands.gradient.const_data_ptr<float>(),
                       .means = operands.mean->data().data_ptr<std::int8_t>(),
                       .variances = operands.variance->data().data_ptr<std::uint8_t>(),
                       .largestMeans = operands.mean->largestOfBlocks().data_ptr<float>(),
                       .largestVariances = operands.variance->largestOfBlocks().data_ptr<float>(),
                       .meanRate = static_cast<float>(1 - kBeta1),
                       .varianceRate = static_cast<float>(1 - kBeta2),
                       .decay = static_cast<float>(1 - learningRate * weightDecay),
                       .stepSize = static_cast<float>(learningRate / (1 - std::pow(kBeta1, number))),
                       .rootCorrection = static_cast<float>(1 / std::sqrt(1 - std::pow(kBeta2, number))),
                       .epsilon = static_cast<float>(kEpsilon)},
                      operands.mean->largestOfBlocks().numel());
}

}  // namespace

void applyAdamW(const std::vector<AdamWOperands>& operands, double learningRate, double weightDecay,
                double gradientScale) {
    if (!operands.front().mean->isEightBit()) return updateInFp32(operands, learningRate, weightDecay, gradientScale);
    // One at a time, since a device has room for the widened state of only one.
    for (const AdamWOperands& each : operands) {
        if (gradientScale != 1) each.gradient.mul_(gradientScale);
        if (each.weights.is_cpu()) {
            updateIn8Bits(each, learningRate, weightDecay);
        } else {
            updateInFp32({each}, learningRate, weightDecay, 1);
        }
    }
}

}  // namespace danlu
