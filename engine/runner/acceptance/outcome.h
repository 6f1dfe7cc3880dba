#pragma once

#include "models/specimens/specimen.h"
#include "runner/acceptance/check.h"
#include "runner/training/session.h"

namespace danlu::acceptance {

/// One way of training a specimen.
struct Recipe {
    Strategy strategy;
    Precision precision;
    /// 0 trains all of it.
    int loraRank = 0;
    int samples = 2;
};

/// What a specimen's preview and first step came to.
struct Outcome {
    Tensor preview;
    double loss = 0;
    /// In proportion to the gradients, by weight.
    TensorMap gradients;
    /// The loss of the same batch after the update.
    double nextLoss = 0;
};

/// `samples` examples of the specimen, which must outlive the batch.
Batch batchOf(const Specimen& specimen, int samples, at::ScalarType type);

Outcome tryRecipe(const Specimen& specimen, const PoolOptions& pool, const Recipe& recipe);

/// The error of `values` as a share of the reference's norm. Infinite if either is not finite, or the reference is 0.
double relativeDistance(const Tensor& values, const Tensor& reference);

/// "loss", "gradients", "update" and "preview".
Json distancesBetween(const Outcome& outcome, const Outcome& reference);

/// A check's result: whether every one of the named distances is within what the type allows.
Json verdictOn(const Json& distances, at::ScalarType type, const Testbed& testbed);

}  // namespace danlu::acceptance
