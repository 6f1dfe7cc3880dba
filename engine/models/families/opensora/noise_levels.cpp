#include "models/families/opensora/noise_levels.h"

#include <cmath>

namespace danlu::opensora {
namespace {

enum Column : std::uint8_t {
    Signal,
    Noise,
    InverseSignal,
    NoisePerSignal,
    FromClean,
    FromNoisy,
    LowestLog,
    HighestLog
};

/// The share of the variance that each visited timestep replaces with noise.
Tensor betasOf(const std::vector<int>& timesteps) {
    constexpr double kFirstBeta = 1e-4;
    constexpr double kLastBeta = 0.02;
    std::vector<float> betas;
    int next = 0;
    for (const int timestep : timesteps) {
        double kept = 1;
        for (; next <= timestep; ++next) kept *= 1 - std::lerp(kFirstBeta, kLastBeta, next / (kTimesteps - 1.0));
        betas.push_back(static_cast<float>(1 - kept));
    }
    return at::tensor(betas);
}

}  // namespace

std::vector<int> spacedTimesteps(int count) {
    if (count <= 1) return {kTimesteps - 1};
    count = std::min(count, kTimesteps);
    std::vector<int> timesteps;
    // Summed rather than multiplied, so that halves round as they do in Open-Sora.
    double place = 0;
    for (int i = 0; i < count; ++i) {
        timesteps.push_back(static_cast<int>(std::nearbyint(place)));
        place += (kTimesteps - 1.0) / (count - 1);
    }
    return timesteps;
}

/// In fp32 as in Open-Sora, whose rounding shows in the loss at the lowest timesteps.
Tensor noiseLevelTable(const std::vector<int>& timesteps) {
    const Tensor beta = betasOf(timesteps);
    const Tensor kept = (1 - beta).cumprod(0);
    const Tensor keptBefore = at::cat({at::ones(1), kept.slice(0, 0, -1)});
    const Tensor variance = beta * (1 - keptBefore) / (1 - kept);
    // The lowest level's is zero, which has no logarithm.
    variance[0].copy_(timesteps.size() > 1 ? variance[1] : beta[0]);
    return at::stack({kept.sqrt(), (1 - kept).sqrt(), (1 / kept).sqrt(), (1 / kept - 1).sqrt(),
                      beta * keptBefore.sqrt() / (1 - kept), (1 - keptBefore) * (1 - beta).sqrt() / (1 - kept),
                      variance.log(), beta.log()},
                     1);
}

NoiseLevels::NoiseLevels(const Tensor& rows) : m_columns(rows.view({rows.size(0), -1, 1, 1, 1}).split(1, 1)) {}

Tensor NoiseLevels::addNoise(const Tensor& clean, const Tensor& noise) const {
    return m_columns[Signal] * clean + m_columns[Noise] * noise;
}

Tensor NoiseLevels::removeNoise(const Tensor& noisy, const Tensor& noise) const {
    return m_columns[InverseSignal] * noisy - m_columns[NoisePerSignal] * noise;
}

Tensor NoiseLevels::posteriorMean(const Tensor& clean, const Tensor& noisy) const {
    return m_columns[FromClean] * clean + m_columns[FromNoisy] * noisy;
}

const Tensor& NoiseLevels::posteriorLogVariance() const {
    return m_columns[LowestLog];
}

Tensor NoiseLevels::learntLogVariance(const Tensor& output) const {
    const Tensor share = (output + 1) / 2;
    return share * m_columns[HighestLog] + (1 - share) * m_columns[LowestLog];
}

}  // namespace danlu::opensora
