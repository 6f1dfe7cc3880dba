#pragma once

#include "parallel/strategy.h"
#include "plan/demand.h"
#include "train/trainer.h"

namespace danlu {

/// Tensor memory on one rank's device, and what that rank has offloaded to RAM.
struct Memory {
    std::int64_t device = 0;
    std::int64_t host = 0;
    /// The size of the arena for offloaded activations.
    std::int64_t arena = 0;
};

/// What stays between steps.
struct Residence {
    /// Weights, gradients, optimizer state, and the buffers for gathering and reducing.
    Memory kept;
    /// What saving adds to that.
    Memory save;
};

/// The device memory of a Residence, by owner. Weights and gradients include their buffers.
struct ResidentParts {
    std::int64_t weights = 0;
    std::int64_t gradients = 0;
    std::int64_t optimizer = 0;
};

/// As the model's placeholder gives them. Captions of several lengths in one micro-batch take more memory than the
/// longest in every slot, since attention then has a call for each sample.
struct CaptionExtremes {
    TensorMap longest;
    TensorMap shortest = longest;
};

/// Measures memory by running the real trainer on tensors without data, so that no formula can drift from the code.
/// All but `residence` and `parts` give what the work adds to the resident memory at its peak. `index` is the rank
/// that is measured, and counts only where shards are unequal.
class DryRun {
public:
    /// The model must outlive the dry run.
    DryRun(const Model& model, Trainee trainee, OptimizerSettings optimizer, CaptionExtremes text, int ranks,
           int computeCapability = 0, HeaviestRound round = {});

    [[nodiscard]] const Trainee& trainee() const { return m_trainee; }
    [[nodiscard]] const OptimizerSettings& optimizer() const { return m_optimizer; }

    [[nodiscard]] Residence residence(const Strategy& strategy, int index = 0) const;
    [[nodiscard]] ResidentParts parts(const Strategy& strategy, int index = 0) const;

    /// Gives up, with an empty result, once the step has added more than `limit`.
    [[nodiscard]] std::optional<Memory> step(const Strategy& strategy, const Portion& portion,
                                             std::int64_t limit = MemoryAccount::kUnlimited, int index = 0) const;
    [[nodiscard]] Memory validation(const Strategy& strategy, const Portion& portion) const;
    /// Without the decoding.
    [[nodiscard]] Memory sampling(const Strategy& strategy, const GenerationOutline& preview) const;

private:
    using Work = std::function<void(Rank& rank, Trainer& trainer)>;

    /// Of equal shards it runs as the first rank, or as the last, which is the one that a small batch leaves idle.
    [[nodiscard]] Memory measure(Strategy strategy, int samples, const Work& work, int index = 0,
                                 Memory* resident = nullptr) const;
    [[nodiscard]] Batch batchOf(const Portion& portion, const Rank& rank, const HeaviestRound& round,
                                bool training = true) const;
    [[nodiscard]] Placement placement() const { return {at::kMeta, m_trainee.computeType}; }

    const Model* m_model;
    Trainee m_trainee;
    OptimizerSettings m_optimizer;
    CaptionExtremes m_text;
    int m_ranks;
    int m_computeCapability;
    HeaviestRound m_round;
};

}  // namespace danlu
