#pragma once

#include "models/specimens/specimen.h"
#include "runner/acceptance/check.h"
#include "runner/probes/synthetic.h"

namespace danlu::acceptance {

/// One way of training a specimen.
struct Recipe {
    Strategy strategy;
    Precision precision;
    /// 0 trains all of it.
    int loraRank = 0;
    int samples = 2;
    int steps = 1;
    double learningRate = 1e-4;
    AdapterKind adapter = AdapterKind::Lora;
    OptimizerKind optimizer = OptimizerKind::AdamW;
    TokenRoute route;
};

/// What a specimen's preview and first steps came to.
struct Outcome {
    Tensor preview;
    Trajectory trajectory;
    /// In proportion to the first step's gradients, by weight.
    TensorMap gradients;
    /// The loss of the last batch after its update.
    double nextLoss = 0;
    /// As UpdateRule::foundRate.
    double foundRate = 1;
    /// On the first rank.
    std::int64_t replayedRounds = 0;
};

/// `samples` examples of the specimen, which must outlive the batch.
Batch batchOf(const Specimen& specimen, int samples, at::ScalarType type, int step = 0);

Outcome tryRecipe(const Specimen& specimen, const PoolOptions& pool, const Recipe& recipe);

/// The error of `values` as a share of the reference's norm. Infinite if either is not finite, or the reference is 0.
double relativeDistance(const Tensor& values, const Tensor& reference);

/// "gradients", "trajectory", "update" and, where there is one, "preview" and "rate".
Json distancesBetween(const Outcome& outcome, const Outcome& reference);

/// How far 8-bit products may take an outcome from that of widened ones on the same base. 0 without them.
double toleranceOfProducts(const Precision& precision);

/// A check's result: whether every one of the named distances is within what the precision allows.
Json verdictOn(const Json& distances, const Precision& precision, const Testbed& testbed);
inline Json verdictOn(const Json& distances, at::ScalarType type, const Testbed& testbed) {
    return verdictOn(distances, Precision{type}, testbed);
}

/// Steps with tapes against the same steps without, for a LoRA and a full finetune. It also fails if either had no
/// round replayed, since a recording that fails leaves the result as it was.
Json verdictOnReplay(const Specimen& specimen, const PoolOptions& pool, const Testbed& testbed);

}  // namespace danlu::acceptance
