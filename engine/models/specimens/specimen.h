#pragma once

#include "models/api/sequence_model.h"

// What the conformance checks run: a family's networks with random weights, few blocks and the released head widths, on
// which a device's choice of kernels depends. Unless the scale is short, they get over 1,000 tokens, in numbers that
// fill no tile evenly.

namespace danlu {

/// A network that trains.
struct Specimen {
    Component component;
    Unit loss;
    Unit result;
    /// On the meta device, as Model::placeholder gives it.
    Example placeholder;
    std::function<TensorMap(std::span<const Example> examples, const Placement& placement)> trainingInputs;
    /// A few steps of generation. What it returns must not depend on a choice that rounding could tip.
    std::function<Tensor(const RunNetwork& run, const Example& example, const Placement& placement)> preview;
    /// Of another size, for a batch that mixes two buckets.
    std::optional<Example> otherPlaceholder;
    std::function<int(double sigma)> expertFor = [](double /*sigma*/) { return 0; };
    bool splitsSequence = false;
};

/// The model's trainable network on samples like this placeholder, without a preview. The specimen keeps the model.
Specimen specimenOf(const std::shared_ptr<const Model>& model, Example placeholder);

/// An encoder or a decoder: a network that is only run.
using Coder = std::function<Tensor(const Placement& placement)>;

struct SpecimenScale {
    /// Small sizes, which a CPU gets through in seconds.
    bool isShort = false;
    /// For files that a model has to be opened from.
    fs::path scratch;
};

struct Specimens {
    /// By name. Each is built when it is called.
    std::vector<std::pair<std::string, std::function<Specimen()>>> trained;
    std::vector<std::pair<std::string, std::function<Coder()>>> coders;
};

/// The length of a caption, a recording or a text.
int specimenTokens(const SpecimenScale& scale);

/// A network that is only run, with random weights.
Coder streamedCoder(Network network, TensorMap inputs, const char* output);

/// Ids that every vocabulary here has.
Tensor randomIds(const Shape& shape, const Random& random);

/// The placeholder with random values. Captions of odd slots are shorter, so that a batch needs padding, and some slots
/// have a given first frame or no caption.
Example randomExample(const Example& placeholder, int slot);

}  // namespace danlu
