#pragma once

#include "train/optimizers/moving_average.h"
#include "train/optimizers/update_rule.h"

namespace danlu {

/// Applies an update rule to this rank's part of every trainable segment, and keeps the moving average in step.
class Optimizer {
public:
    Optimizer(Rank& rank, Executor& executor, std::unique_ptr<UpdateRule> rule, MovingAverage average,
              const Strategy& strategy, const ValueSource& source);

    /// Applies the executor's gradients, multiplied by `gradientScale`. A collective.
    void update(double learningRate, double gradientScale);

    ShardedState& state() { return m_state; }
    UpdateRule& rule() { return *m_rule; }

private:
    /// Gives the rule its sums over all weights.
    void measure(const ShardGradients& all, double learningRate);

    Rank* m_rank;
    std::unique_ptr<UpdateRule> m_rule;
    MovingAverage m_average;
    ShardedState m_state;
};

/// How many fp32 numbers a checkpoint's state holds for each trained weight, the weight itself included.
int stateCopies(const OptimizerSettings& settings);

}  // namespace danlu
