// UniPC (Zhao et al., 2023) with B(h) = e^h - 1, predicting the clean sample. Each evaluation of the network first
// corrects the step that led to it and then predicts the next.

#include "models/shared/solvers.h"

#include <cmath>
#include <optional>

namespace danlu {
namespace {

constexpr double kTimesteps = 1000;

/// What the network took the clean sample to be at a noise level.
struct Estimate {
    double sigma = 0;
    Tensor clean;
};

double shifted(double sigma, double shift) {
    return shift * sigma / (1 + (shift - 1) * sigma);
}

/// From just under 1 down towards 0. The order of operations is diffusers', because timesteps are then rounded down.
double sigmaAt(int step, int steps, double shift) {
    const double stride = (1 / kTimesteps - 1) / steps;
    const double signal = step == 0 ? 1 / kTimesteps : (steps - step) * stride + 1;
    return shifted(1 - signal, shift);
}

double logSignalToNoise(double sigma) {
    return std::log((1 - sigma) / sigma);
}

/// One step from the level of the latest estimate to `sigma`.
class Step {
public:
    Step(const Tensor& latents, const Estimate& latest, const std::optional<Estimate>& earlier, double sigma)
        : m_latestClean(latest.clean),
          m_length(logSignalToNoise(sigma) - logSignalToNoise(latest.sigma)),
          m_gain(-(1 - sigma) * std::expm1(-m_length)),
          m_firstOrder(latents * (sigma / latest.sigma) + latest.clean * m_gain) {
        if (!earlier) return;
        m_earlierPosition = (logSignalToNoise(earlier->sigma) - logSignalToNoise(latest.sigma)) / m_length;
        m_earlierSlope = (earlier->clean - latest.clean) / m_earlierPosition;
    }

    [[nodiscard]] Tensor predicted() const {
        return m_earlierSlope.defined() ? m_firstOrder + m_earlierSlope * (m_gain / 2) : m_firstOrder;
    }

    /// The same step, now that the network has been evaluated at its end.
    [[nodiscard]] Tensor corrected(const Tensor& cleanAtEnd) const {
        const Tensor slope = cleanAtEnd - m_latestClean;
        if (!m_earlierSlope.defined()) return m_firstOrder + slope * (m_gain / 2);
        // The two slopes' weights must sum to `sum`, and to `moment` when each is multiplied by its position.
        const double h = -m_length;
        const double remainder = std::expm1(h) / h - 1;
        const double sum = remainder / std::expm1(h);
        const double moment = (2 * remainder / h - 1) / std::expm1(h);
        const double earlierWeight = (sum - moment) / (1 - m_earlierPosition);
        return m_firstOrder + m_earlierSlope * (m_gain * earlierWeight) + slope * (m_gain * (sum - earlierWeight));
    }

private:
    Tensor m_latestClean;
    /// In the logarithm of signal over noise.
    double m_length;
    /// How much of the clean sample the step adds.
    double m_gain;
    Tensor m_firstOrder;
    /// Where the step's start is 0 and its end 1.
    double m_earlierPosition = 0;
    Tensor m_earlierSlope;
};

}  // namespace

Tensor sampleUniPc(const Velocity& velocity, const Tensor& noise, int steps, double shift) {
    TORCH_CHECK(steps >= 1 && shift > 0, "Sampling needs at least one step and a positive shift");
    Tensor latents = noise.to(at::kFloat);
    const auto estimateAt = [&](int index) {
        const double sigma = sigmaAt(index, steps, shift);
        return Estimate{sigma, latents - velocity(latents, std::floor(sigma * kTimesteps)).to(at::kFloat) * sigma};
    };

    std::optional<Estimate> earlier;
    Estimate latest = estimateAt(0);
    for (int index = 1; index < steps; ++index) {
        const Step step(latents, latest, earlier, sigmaAt(index, steps, shift));
        latents = step.predicted();
        earlier = std::exchange(latest, estimateAt(index));
        latents = step.corrected(latest.clean);
    }
    // The last step ends at no noise, where the sample is the estimate itself.
    return latest.clean;
}

Tensor sampleEuler(const Velocity& velocity, const Tensor& noise, int steps, double shift) {
    TORCH_CHECK(steps >= 1 && shift > 0, "Sampling needs at least one step and a positive shift");
    const auto sigma = [&](int step) { return shifted(1 - static_cast<double>(step) / steps, shift); };
    Tensor latents = noise.to(at::kFloat);
    for (int step = 0; step < steps; ++step) {
        latents =
            latents + velocity(latents, sigma(step) * kTimesteps).to(at::kFloat) * (sigma(step + 1) - sigma(step));
    }
    return latents;
}

}  // namespace danlu
