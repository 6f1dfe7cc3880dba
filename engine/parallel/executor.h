#pragma once

#include "nn/pass.h"
#include "parallel/replay/tape_library.h"
#include "parallel/sharding/offload_arena.h"
#include "parallel/sharding/sharded_gradients.h"

namespace danlu {

/// What one rank does while all ranks pass through the network once.
struct Round {
    /// Empty if the rank has no sample; it still joins every collective.
    TensorMap inputs;
    /// The same on all ranks.
    int expert = 0;
    /// As Pass::generates.
    bool generates = false;
    /// As Pass::isBase. Only `infer` takes it.
    bool isBase = false;
};

/// Walks a network's units forward and backward on one rank. The order of collectives follows from the network and
/// the expert alone, so it is the same on every rank whatever their samples are.
class Executor {
public:
    Executor(Rank& rank, const Network& network, const UnitParameters& parameters, const Strategy& strategy,
             const ValueSource& source);
    Executor(const Executor&) = delete;
    Executor& operator=(const Executor&) = delete;

    /// Runs the network and then `last`, a unit without weights, and returns what that returns. Changes no state.
    TensorMap infer(Round round, const Unit& last);

    /// Adds the gradients of `lossScale` times the sum of the "loss" that `loss` returns, each value times its "weight"
    /// if there is one. Returns what `loss` returned.
    TensorMap train(Round round, const Unit& loss, double lossScale, bool isLastRound);

    [[nodiscard]] const std::vector<WeightGroup>& groups() const { return m_groups; }
    ShardedWeights& weights() { return m_weights; }
    ShardedGradients& gradients() { return m_gradients; }
    OffloadArena& offloaded() { return m_offloaded; }
    TapeLibrary& tapes() { return m_tapes; }

private:
    using Visit = std::function<void(int position, const Unit& unit)>;

    /// With `m_tape` set, its work is recorded or replayed.
    TensorMap trainOnce(const std::vector<int>& route, TensorMap activations, const Unit& loss, double lossScale,
                        bool isLastRound);
    /// A recording makes no transfers and changes no state.
    [[nodiscard]] bool isRecording() const { return m_tape != nullptr && m_tape->isRecording(); }
    /// All work on activations goes through here.
    void launch(const std::function<void()>& work);

    [[nodiscard]] SequenceGroup sequenceGroup();
    /// Starts a transfer that is to run beside the next unit. Under a sequence split that unit's exchanges would queue
    /// behind it, so it waits until the unit yields the link, or ends.
    void transfer(std::function<void()> start);
    void startWaitingTransfers();
    /// Runs a unit's forward or backward, if the rank has a sample. No transfer waits afterwards.
    void compute(const Unit& unit, bool idle, const std::function<void()>& work);

    [[nodiscard]] std::vector<int> routeFor(int expert) const;
    /// For each activation that is read, the last position that does so. `last` comes after the route.
    [[nodiscard]] std::map<std::string, int> lastReaders(const std::vector<int>& route, const Unit& last) const;
    /// Visits each unit, with its weights whole, if the rank has a sample, and drops each activation after its last
    /// reader.
    void walkForward(const std::vector<int>& route, const Unit& last, TensorMap& activations, const Visit& visit);
    /// Reduces the gradients of the groups whose first reader on the route is at `position`.
    void releaseGradients(const std::vector<int>& route, int position, bool isLastRound);

    Rank* m_rank;
    const Network* m_network;
    Strategy m_strategy;
    Pass m_pass;
    std::vector<WeightGroup> m_groups;
    ShardedWeights m_weights;
    ShardedGradients m_gradients;
    OffloadArena m_offloaded;
    std::vector<std::function<void()>> m_waitingTransfers;
    /// Declared last, since its tapes use the memory of the others.
    TapeLibrary m_tapes;
    Tape* m_tape = nullptr;
};

}  // namespace danlu
