#pragma once

#include "runner/probes/synthetic.h"

namespace danlu {

/// A network of cases.py, with its loss and random samples for it.
struct StepSubject {
    /// Takes a Case, as JSON.
    static StepSubject of(const Json& description);

    Network network;
    Unit loss;
    std::function<TensorMap(const Random& random, const Placement& placement)> sample;
    bool isGuided = false;

    /// The layers that the peer adapts too.
    [[nodiscard]] std::map<std::string, Shape> adaptedModules() const;
    /// One sample for each rank.
    [[nodiscard]] Batch batch(int ranks, at::ScalarType type, const Random& random) const;
};

}  // namespace danlu
