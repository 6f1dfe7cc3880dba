#pragma once

#include "train/optimizers/update_rule.h"

namespace danlu {

inline constexpr double kAdamBeta1 = 0.9;
inline constexpr double kAdamBeta2 = 0.999;
inline constexpr double kAdamEpsilon = 1e-8;
/// The names of the moments among a shard's state.
inline constexpr const char* kAdamMean = "exp_avg";
inline constexpr const char* kAdamVariance = "exp_avg_sq";

/// AdamW, as torch.optim.AdamW computes it, with its moments in the settings' format.
std::unique_ptr<UpdateRule> makeAdamW(const OptimizerSettings& settings);

/// Flat fp32 weights with their gradient and their moments, all on one device.
struct AdamWOperands {
    Tensor weights;
    Tensor gradient;
    const StateBuffer* mean = nullptr;
    const StateBuffer* variance = nullptr;
    /// Which update of these weights this is, from 1.
    std::int64_t number = 1;
};

std::vector<AdamWOperands> operandsOf(const ShardGradients& some);

/// One update as torch.optim.AdamW computes it, with the gradients multiplied by `gradientScale`. It may overwrite
/// them.
void applyAdamW(const std::vector<AdamWOperands>& operands, double learningRate, double weightDecay,
                double gradientScale, double epsilon = kAdamEpsilon);

}  // namespace danlu
