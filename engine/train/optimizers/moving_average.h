#pragma once

#include <algorithm>

#include "train/optimizers/sharded_state.h"

namespace danlu {

/// An exponential moving average of the master weights, under any update rule. With a decay of 0 there is none.
class MovingAverage {
public:
    static constexpr const char* kName = "ema";

    explicit MovingAverage(double decay) : m_decay(decay) {}

    [[nodiscard]] std::vector<StateSpec> state() const {
        if (m_decay == 0) return {};
        return {{.name = kName, .startsAsWeights = true}};
    }

    /// Call it after each update of the shard.
    void follow(const StateShard& shard) const {
        if (m_decay == 0) return;
        // The average starts short, or it would hold the untrained weights for thousands of steps.
        const auto updates = static_cast<double>(shard.updates);
        const double decay = std::min(m_decay, (1 + updates) / (10 + updates));
        shard.state.at(kName).load().lerp_(shard.state.at(kMasterWeights).load(), 1 - decay);
    }

private:
    double m_decay;
};

}  // namespace danlu
