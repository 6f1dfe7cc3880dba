#pragma once

#include "nn/unit.h"

// The diffusion process of Nichol and Dhariwal's "Improved Denoising Diffusion Probabilistic Models" (IDDPM).

namespace danlu::opensora {

inline constexpr int kTimesteps = 1000;

/// At most `count` timesteps, evenly spread, in rising order.
std::vector<int> spacedTimesteps(int count);

/// The coefficients of the process that visits only these timesteps: one row for each, on the host.
Tensor noiseLevelTable(const std::vector<int>& timesteps);

/// One row of that table for each sample. The functions take and return [B, C, T, H, W].
class NoiseLevels {
public:
    explicit NoiseLevels(const Tensor& rows);

    [[nodiscard]] Tensor addNoise(const Tensor& clean, const Tensor& noise) const;
    [[nodiscard]] Tensor removeNoise(const Tensor& noisy, const Tensor& noise) const;
    /// The true distribution of the next lower level, given the clean latents.
    [[nodiscard]] Tensor posteriorMean(const Tensor& clean, const Tensor& noisy) const;
    [[nodiscard]] const Tensor& posteriorLogVariance() const;
    /// The network's second output goes from that variance, at -1, to the forward step's, at 1.
    [[nodiscard]] Tensor learntLogVariance(const Tensor& output) const;

private:
    std::vector<Tensor> m_columns;
};

}  // namespace danlu::opensora
