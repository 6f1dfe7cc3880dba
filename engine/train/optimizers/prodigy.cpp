#include "train/optimizers/prodigy.h"

#include <cmath>

#include "train/optimizers/adamw.h"

namespace danlu {
namespace {

/// Its estimate d is the largest so far of a ratio of two running sums over all weights: how far the gradients agree
/// with the way travelled, over the size of the gradients' own sum.
class Prodigy final : public UpdateRule {
public:
    explicit Prodigy(const OptimizerSettings& settings) : m_weightDecay(settings.weightDecay) {}

    [[nodiscard]] std::vector<StateSpec> state() const override {
        return {{kAdamMean}, {kAdamVariance}, {kGradientSum}, {.name = kFirstWeights, .startsAsWeights = true}};
    }

    [[nodiscard]] int sums() const override { return 2; }

    Tensor measure(const ShardGradients& some, double /*learningRate*/) override {
        std::vector<Tensor> agreements;
        std::vector<Tensor> sizes;
        for (std::size_t i = 0; i < some.shards.size(); ++i) {
            const std::map<std::string, StateBuffer>& own = some.shards[i]->state;
            const Tensor sum = own.at(kGradientSum).load().mul_(sumDecay());
            sum.add_(some.gradients[i], some.scale * m_estimate * m_estimate / kFirstEstimate);
            // Unlike dot and norm, sum stays accurate over hundreds of millions of terms on a CPU.
            Tensor terms = own.at(kFirstWeights).load() - own.at(kMasterWeights).load();
            agreements.push_back(terms.mul_(some.gradients[i]).sum());
            sizes.push_back(at::abs_out(terms, sum).sum());
        }
        const auto total = [](const std::vector<Tensor>& parts) { return at::stack(parts).to(at::kDouble).sum(); };
        return at::stack({total(agreements) * some.scale, total(sizes)});
    }

    /// The numerator remembers an expert that has no sample now. Without its share of the denominator, d would be
    /// several times too large after a step of the rarer expert.
    Tensor measureIdle(const StateShard& shard) override {
        const Tensor size = shard.state.at(kGradientSum).load().mul_(sumDecay()).abs().sum();
        return at::stack({size.new_zeros({}), size});
    }

    void conclude(std::span<const double> sums, double learningRate) override {
        m_inUse = m_estimate;
        // No weight has had a gradient yet.
        if (sums[1] == 0) return;
        const double rate = m_estimate * learningRate * biasCorrection(++m_updates);
        m_numerator = m_numerator * sumDecay() + m_estimate / kFirstEstimate * rate * sums[0];
        m_estimate = std::max(m_estimate, m_numerator / sums[1]);
    }

    /// The moments are AdamW's of d times the gradient, so its fused kernel serves.
    void apply(const ShardGradients& some, double learningRate) override {
        const std::int64_t number = std::max<std::int64_t>(m_updates, 1);
        applyAdamW(operandsOf(some), m_inUse * learningRate, m_weightDecay * biasCorrection(number),
                   some.scale * m_inUse, m_estimate * kAdamEpsilon / std::sqrt(1 - std::pow(kAdamBeta2, number)));
    }

    [[nodiscard]] double foundRate() const override { return m_inUse; }

    [[nodiscard]] Json scalars() const override {
        return {{"d", m_estimate}, {"d_numerator", m_numerator}, {"updates", m_updates}};
    }

    void restoreScalars(const Json& scalars) override {
        m_inUse = m_estimate = scalars.at("d");
        m_numerator = scalars.at("d_numerator");
        m_updates = scalars.at("updates");
    }

private:
    static constexpr const char* kGradientSum = "gradient_sum";
    static constexpr const char* kFirstWeights = "first_weights";
    static constexpr double kFirstEstimate = 1e-6;

    static double sumDecay() { return std::sqrt(kAdamBeta2); }
    static double biasCorrection(std::int64_t number) {
        return std::sqrt(1 - std::pow(kAdamBeta2, number)) / (1 - std::pow(kAdamBeta1, number));
    }

    double m_weightDecay;
    double m_estimate = kFirstEstimate;
    /// An update takes the estimate from before its own gradient.
    double m_inUse = kFirstEstimate;
    double m_numerator = 0;
    std::int64_t m_updates = 0;
};

}  // namespace

std::unique_ptr<UpdateRule> makeProdigy(const OptimizerSettings& settings) {
    return std::make_unique<Prodigy>(settings);
}

}  // namespace danlu
