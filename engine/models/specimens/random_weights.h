#pragma once

#include "models/api/component.h"
#include "models/api/model_files.h"
#include "nn/random.h"

// Networks and whole models with random weights, for where none can be downloaded.

namespace danlu {

/// Scaled so that activations keep their size from layer to layer.
Tensor randomWeight(const Shape& shape, const Random& random);

/// Every weight is random, since zeros and ones hide mistakes.
Component withRandomWeights(Network network, const Random& random);
/// All weights of one shape are the same tensor, in bf16. That is quick for a released size, and as good for timing.
Component withRepeatedWeights(Network network);

struct RandomPart {
    Json config;
    /// Empty for a part that is never run.
    Network network;
};

/// Adds the parts, by component, so that a family can open them. Their weights are only in RAM.
ModelFiles withRandomParts(ModelFiles files, const std::map<std::string, RandomPart>& parts);

/// Writes the parts as a diffusers folder in bf16, one tensor at a time.
void writeRandomParts(const fs::path& folder, const std::map<std::string, RandomPart>& parts);

}  // namespace danlu
