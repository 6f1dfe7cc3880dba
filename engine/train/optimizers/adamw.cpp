#include "train/optimizers/adamw.h"

#include "nn/kernels/adamw8.h"

namespace danlu {
namespace {

/// In one call of LibTorch's fused kernel, which also scales the gradients.
void updateInFp32(const std::vector<AdamWOperands>& operands, double learningRate, double weightDecay,
                  double gradientScale, double epsilon) {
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
        at::_fused_adamw_(weights, gradients, means, variances, {}, steps, learningRate, kAdamBeta1, kAdamBeta2,
                          weightDecay, epsilon, /*amsgrad=*/false, /*maximize=*/false, divisor);
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
        operands[i].mean->store(means[i]);
        operands[i].variance->store(variances[i]);
    }
}

void updateIn8Bits(const AdamWOperands& operands, double learningRate, double weightDecay, double epsilon) {
    const auto number = static_cast<double>(operands.number);
    kernels::runOnCpu({.weights = operands.weights.data_ptr<float>(),
                       .gradients = operands.gradient.const_data_ptr<float>(),
                       .means = operands.mean->data().data_ptr<std::int8_t>(),
                       .variances = operands.variance->data().data_ptr<std::uint8_t>(),
                       .largestMeans = operands.mean->largestOfBlocks().data_ptr<float>(),
                       .largestVariances = operands.variance->largestOfBlocks().data_ptr<float>(),
                       .meanRate = static_cast<float>(1 - kAdamBeta1),
                       .varianceRate = static_cast<float>(1 - kAdamBeta2),
                       .decay = static_cast<float>(1 - learningRate * weightDecay),
                       .stepSize = static_cast<float>(learningRate / (1 - std::pow(kAdamBeta1, number))),
                       .rootCorrection = static_cast<float>(1 / std::sqrt(1 - std::pow(kAdamBeta2, number))),
                       .epsilon = static_cast<float>(epsilon)},
                      operands.mean->largestOfBlocks().numel());
}

class AdamW final : public UpdateRule {
public:
    explicit AdamW(const OptimizerSettings& settings)
        : m_weightDecay(settings.weightDecay), m_format(settings.stateFormat) {}

    [[nodiscard]] std::vector<StateSpec> state() const override {
        using enum StateBuffer::Format;
        if (m_format == StateFormat::Int8) return {{kAdamMean, Signed8}, {kAdamVariance, Positive8}};
        return {{kAdamMean}, {kAdamVariance}};
    }

    void apply(const ShardGradients& some, double learningRate) override {
        applyAdamW(operandsOf(some), learningRate, m_weightDecay, some.scale);
    }

private:
    double m_weightDecay;
    StateFormat m_format;
};

}  // namespace

std::unique_ptr<UpdateRule> makeAdamW(const OptimizerSettings& settings) {
    return std::make_unique<AdamW>(settings);
}

std::vector<AdamWOperands> operandsOf(const ShardGradients& some) {
    std::vector<AdamWOperands> operands;
    operands.reserve(some.shards.size());
    for (const StateShard* shard : some.shards) {
        operands.push_back({shard->state.at(kMasterWeights).load(), some.gradients[operands.size()],
                            &shard->state.at(kAdamMean), &shard->state.at(kAdamVariance), shard->updates});
    }
    return operands;
}

void applyAdamW(const std::vector<AdamWOperands>& operands, double learningRate, double weightDecay,
                double gradientScale, double epsilon) {
    if (!operands.front().mean->isEightBit())
        return updateInFp32(operands, learningRate, weightDecay, gradientScale, epsilon);
    // One at a time, since a device has room for the widened state of only one.
    for (const AdamWOperands& each : operands) {
        if (gradientScale != 1) each.gradient.mul_(gradientScale);
        if (each.weights.is_cpu()) {
            updateIn8Bits(each, learningRate, weightDecay, epsilon);
        } else {
            updateInFp32({each}, learningRate, weightDecay, 1, epsilon);
        }
    }
}

}  // namespace danlu
