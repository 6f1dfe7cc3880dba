#pragma once

#include "parallel/ranks/rank_pool.h"
#include "train/trainer.h"

namespace danlu {

/// The ranks under one plan, each with its trainer, driven from one thread.
class Session {
public:
    Session(PoolOptions options, const Strategy& strategy);

    RankPool& pool() { return m_pool; }

    void load(const Trainee& trainee, const OptimizerSettings& settings);
    void run(const std::function<void(Rank& rank, Trainer& trainer)>& task);
    /// Also notes each rank's peak, as the three below do.
    void measure(const std::function<void(Rank& rank, Trainer& trainer)>& task);

    StepResult step(const Batch& batch, double learningRate);
    /// Takes the memory and most of the time of a step, but changes no training state.
    StepResult rehearse(const Batch& batch);
    /// Rehearses `alike` until its rounds are recorded, and replays them on the batch, which should differ from it only
    /// in its values. Unless that gives what the batch gave `plainly`, no rank uses tapes from here on.
    bool confirmReplay(const Batch& alike, const Batch& batch, const StepResult& plainly);
    StepResult evaluate(const Batch& batch);

    /// Each rank's peak tensor memory in the last of these.
    [[nodiscard]] std::vector<std::int64_t> peakBytes() const;
    /// The same, with what a GPU's allocator had cached or could not use.
    [[nodiscard]] std::vector<std::int64_t> peakReservedBytes() const;
    /// Whether a failure left the ranks' state between two steps.
    [[nodiscard]] bool isTorn() const;
    Trainer& firstTrainer() { return *m_trainers.front(); }

private:
    StepResult resultOf(const std::function<StepResult(Trainer&)>& work);
    [[nodiscard]] std::vector<std::int64_t> ofAllProcesses(const std::vector<std::int64_t>& own) const;

    Strategy m_strategy;
    RankPool m_pool;
    std::vector<std::unique_ptr<Trainer>> m_trainers;
    std::vector<std::int64_t> m_peakBytes;
    std::vector<std::int64_t> m_peakReservedBytes;
};

}  // namespace danlu
