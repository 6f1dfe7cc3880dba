#pragma once

#include "nn/pass.h"
#include "parallel/sharding/offload_arena.h"
#include "parallel/strategy.h"

namespace danlu {

/// One unit's forward on one micro-batch, and what it keeps for its backward.
class UnitRun {
public:
    /// Runs the unit and adds its outputs to `activations`, as leaves that require gradients where any will flow.
    UnitRun(const Unit& unit, const TensorMap& weights, TensorMap& activations, Pass pass, Checkpointing mode);

    /// Starts moving what a checkpointed unit kept to RAM. The device memory is free after finishOffload.
    void offload(Rank& rank, OffloadArena& arena);
    void finishOffload(const Rank& rank);
    /// Starts bringing it back. backward waits for it.
    void reload(Rank& rank);

    /// Takes the gradients of the unit's outputs from `gradients` and adds those of its inputs. Returns the weights'.
    TensorMap backward(const Rank& rank, const TensorMap& weights, TensorMap& gradients);

private:
    /// The tensors that this run alone keeps alive: inputs that it replaced, and attention's results.
    std::vector<Tensor*> ownTensors();
    /// Into the arena, or without one back to the device.
    void transfer(Rank& rank, OffloadArena* arena);

    const Unit* m_unit;
    Pass m_pass;
    bool m_recomputes;
    TensorMap m_inputs;
    /// With their graph if it was kept; otherwise only the names.
    TensorMap m_outputs;
    TensorMap m_weights;

    bool m_offloaded = false;
    Fence m_transferred;
    std::vector<Tensor> m_transferSources;
};

/// The activations that a unit reads.
TensorMap inputsOf(const Unit& unit, const TensorMap& activations);

}  // namespace danlu
