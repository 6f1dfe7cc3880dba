#pragma once

#include <memory>

#include "job/job.h"
#include "train/optimizers/sharded_state.h"

namespace danlu {

/// An optimizer's arithmetic. It sees flat runs of weights, and knows nothing of ranks or offload.
///
/// Most rules treat each weight by itself, and need only `state` and `apply`. One that depends on sums over all
/// weights, as Prodigy's step size does, gets a pass of `measure` and one call of `conclude` before each `apply`. The
/// shards' padding has zero weights and gradients. In the planner's dry run tensors have no data, and all sums are 0.
class UpdateRule {
public:
    UpdateRule() = default;
    virtual ~UpdateRule() = default;
    UpdateRule(const UpdateRule&) = delete;
    UpdateRule& operator=(const UpdateRule&) = delete;

    /// What it keeps beside the master weights.
    [[nodiscard]] virtual std::vector<StateSpec> state() const = 0;
    /// Changes the shards' master weights, and may overwrite the gradients. StateShard::updates counts this update.
    virtual void apply(const ShardGradients& some, double learningRate) = 0;

    /// How many sums it needs.
    [[nodiscard]] virtual int sums() const { return 0; }
    /// These shards' terms of the sums, as a vector on their device. It may change the rule's own state.
    virtual Tensor measure(const ShardGradients& /*some*/, double /*learningRate*/) { return {}; }
    /// The same for a shard that has no gradient in this step. Undefined if it adds nothing.
    virtual Tensor measureIdle(const StateShard& /*shard*/) { return {}; }
    /// Receives the sums over all shards of all ranks.
    virtual void conclude(std::span<const double> /*sums*/, double /*learningRate*/) {}

    /// What it multiplied the learning rate of its last update by.
    [[nodiscard]] virtual double foundRate() const { return 1; }

    /// The numbers that it keeps for the whole network, for checkpoints. Null if there are none.
    [[nodiscard]] virtual Json scalars() const { return {}; }
    virtual void restoreScalars(const Json& /*scalars*/) {}
};

std::unique_ptr<UpdateRule> makeUpdateRule(const OptimizerSettings& settings);

}  // namespace danlu
