#pragma once

#include <cstdint>
#include <vector>

#include "nn/unit.h"

namespace danlu {

class LinearAdapter;
class Quantisation;

/// The ranks that share one clip's tokens.
struct SequenceGroup {
    int member = 0;
    int size = 1;
    /// Sends slice i of the first dimension to member i, and returns what the members sent here.
    std::function<Tensor(const Tensor& parts)> exchange;
    /// Tells the engine that a long computation comes before the next exchange, so the link is free.
    std::function<void()> yieldLink;
};

/// How the engine is running a unit. Units hand it to the operations of nn/ and need not look inside.
class Pass {
public:
    enum class Phase : std::uint8_t {
        Plain,
        /// The first run of a selectively checkpointed unit: costly results are put in `kept`.
        Keeping,
        /// The second run, just before backward. Only what backward reads has to be computed.
        Recomputing,
    };

    Phase phase = Phase::Plain;
    /// How frozen matrices are stored, and what adapts them. Either may be null. Whoever gives a unit such weights
    /// wraps its `run` and sets these there.
    const Quantisation* quantisation = nullptr;
    const LinearAdapter* adapter = nullptr;
    /// Whether a matrix in int8 or fp8 is multiplied in that type, and not widened first.
    bool multipliesInEightBits = false;
    /// True for a preview or a sample, and false for training and validation.
    bool generates = false;
    /// True while preservation asks what the model predicts without the adapter that is being trained.
    bool isBase = false;
    SequenceGroup sequence;
    /// Oldest first.
    std::vector<std::vector<Tensor>> kept;

    /// Calls `compute`, unless the first run of this unit kept its result.
    std::vector<Tensor> computeOnce(const std::function<std::vector<Tensor>()>& compute) {
        if (phase == Phase::Recomputing && !kept.empty()) {
            std::vector<Tensor> result = std::move(kept.front());
            kept.erase(kept.begin());
            return result;
        }
        std::vector<Tensor> result = compute();
        if (phase == Phase::Keeping) kept.push_back(result);
        return result;
    }
};

}  // namespace danlu
