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

class AdamW final : public UpdateRule {
public:
    explicit AdamW(const OptimizerSettings& settings)
        : m_weightDecay(settings.weightDecay), m_format(settings.stateFormat) {}

    [[nodiscard]] std::vector<StateSpec> state() const override {
        using enum StateBuffer::Format;
        if (m_format == StateFormat::Int8) return {{kMean, Signed8}, {kVariance, Positive8}};
        return {{kMean}, {kVariance}};
    }

    void apply(const ShardGradients& some, double learningRate) override {
        std::vector<AdamWOperands> operands;
        operands.reserve(some.shards.size());
        for (const StateShard* shard : some.shards) {
            operands.push_back({shard->state.at(kMasterWeights).load(), some.gradients[operands.size()],
                                &shard->state.at(kMean), &shard->state.at(kVariance), shard->updates});
        }
        applyAdamW(operands, learningRate, m_weightDecay, some.scale);
    }

private:
    static constexpr const char* kMean = "exp_avg";
    static constexpr const char* kVariance = "exp_avg_sq";

    double m_weightDecay;
    StateFormat m_format;
};

}  // namespace

std::unique_ptr<UpdateRule> makeAdamW(const OptimizerSettings& settings) {
    return std::make_unique<AdamW>(settings);
}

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
