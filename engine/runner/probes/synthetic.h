#pragma once

#include "models/families/wan/dit/dit.h"
#include "models/specimens/random_weights.h"
#include "prepare/batch.h"
#include "runner/training/session.h"

// Training on random weights and data, for the self-test, the tests and the benchmark.

namespace danlu {

/// The whole network, or with a rank above 0 an adapter on it in which every tensor is random.
Trainee syntheticTrainee(const Component& component, Unit loss, const Precision& precision, int loraRank,
                         AdapterKind kind = AdapterKind::Lora);

/// One sample for each bucket, which here gives the size of the latents. Captions have up to `textRows` tokens.
Batch syntheticWanBatch(const wan::DitConfig& config, std::vector<Bucket> buckets, std::int64_t textRows,
                        at::ScalarType type, const Random& random);

/// What a few steps came to.
struct Trajectory {
    std::vector<double> losses;
    std::vector<double> gradNorms;
    TensorMap weights;

    /// The largest relative difference in any loss, any gradient norm, or the weights by their overall norm.
    [[nodiscard]] double distanceTo(const Trajectory& reference) const;
};

/// One kind of the optimizer's state, whole and on the host, by weight.
TensorMap gatherState(Session& session, const std::string& kind);

/// Takes a step on each batch.
Trajectory followBatches(Session& session, std::span<const Batch> batches, const RateSettings& rate);

}  // namespace danlu
