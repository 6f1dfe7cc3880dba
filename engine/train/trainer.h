#pragma once

#include "prepare/batch.h"
#include "prepare/dealing.h"
#include "train/optimizers/optimizer.h"
#include "train/trainee.h"

namespace danlu {

/// The same on every rank.
struct StepResult {
    /// By slot.
    std::vector<double> losses;
    /// Before clipping.
    double gradNorm = 0;
    /// By slot, how much each loss counts: its number of targets. Empty if all count alike.
    std::vector<double> weights;
    /// Over all targets, if the loss has any.
    std::optional<double> accuracy;
    /// The slots of regularisation and preservation. Their losses add to the others' mean, and do not dilute it.
    int addedSlots = 0;

    [[nodiscard]] double totalWeight() const;
    [[nodiscard]] double loss() const;
    /// If not, the weights were left as they were.
    [[nodiscard]] bool isFinite() const { return std::isfinite(loss()) && std::isfinite(gradNorm); }
};

/// Keeps fp16 gradients in range: as large as it can be without overflow.
struct LossScale {
    double value = 1;
    int stepsSinceOverflow = 0;
};

/// One rank's share of training. It does not know which model it trains. All ranks make the same calls.
class Trainer {
public:
    Trainer(Rank& rank, const Trainee& trainee, const Strategy& strategy, const OptimizerSettings& settings);

    StepResult step(const Batch& batch, double learningRate);
    /// A step without its update.
    StepResult differentiate(const Batch& batch);
    /// The losses, without changing any training state.
    StepResult evaluate(const Batch& batch);

    /// True if a failure interrupted an update, so that the state is neither the old one nor the new.
    [[nodiscard]] bool isUpdating() const { return m_updating; }
    /// The updates that this trainer has completed.
    [[nodiscard]] int updates() const { return m_updates; }

    Executor& executor() { return m_executor; }
    Optimizer& optimizer() { return m_optimizer; }
    LossScale& lossScale() { return m_lossScale; }

private:
    using RoundRunner = std::function<TensorMap(Round round, bool isLast)>;

    /// Adds what the network predicts in a `further` pass, without gradients, to the round's inputs.
    void addPrediction(Round& round, const char* name, Round further);
    /// A row per rank, of which this rank's holds the scores of its slots and room for one more number.
    Tensor runRounds(const Batch& batch, const RoundRunner& run);
    /// Sums the rows of all ranks. A step waits for the device only here, unless its update rule needs sums too.
    StepResult share(const Tensor& table);

    Rank* m_rank;
    std::shared_ptr<const Network> m_network;
    Unit m_loss;
    Dealing m_dealing;
    double m_maxGradNorm;
    bool m_scalesLoss;
    Executor m_executor;
    Optimizer m_optimizer;
    LossScale m_lossScale;
    bool m_updating = false;
    int m_updates = 0;
};

}  // namespace danlu
