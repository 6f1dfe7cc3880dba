#pragma once

#include "parallel/ranks/rank.h"
#include "prepare/schedule.h"

namespace danlu {

/// A global batch, as the trainer sees it. All ranks are given the same.
struct Batch {
    /// By slot.
    std::vector<Bucket> buckets;
    std::vector<int> experts;
    std::vector<std::string> names;
    /// The network's inputs for slots of one bucket.
    std::function<TensorMap(std::span<const int> slots, const Rank& rank)> load;
    /// By slot, as in Draw; 1 for all if empty.
    std::vector<int> packing;
    /// By slot; all teach if it is empty.
    std::vector<LossTerm> terms;
    /// Whether its examples have the guidance loss.
    bool isGuided = false;

    [[nodiscard]] int size() const { return static_cast<int>(buckets.size()); }
};

/// Reads a drawn sample on the host. Any thread may call it. Throws InputError if the cache has lost the sample.
using LoadExample = std::function<Example(const Draw& draw)>;

/// An example of these tensors, with what every medium takes from its draw.
Example exampleOf(const Draw& draw, TensorMap media, TensorMap text);

/// The model and the samples must outlive the batch.
Batch batchOf(std::vector<Draw> draws, const Model& model, LoadExample load, at::ScalarType computeType);

}  // namespace danlu
