#pragma once

#include "models/api/sequence_model.h"

// Each family's networks with random weights, few blocks and the released head widths, on which a device's choice of
// kernels depends. Unless the scale is short, they get over 1,000 tokens, in numbers that fill no tile evenly.

namespace danlu::acceptance {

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
};

/// An encoder or a decoder: a network that is only run.
using Coder = std::function<Tensor(const Placement& placement)>;

struct Scale {
    bool isShort = false;
    /// For files that a model has to be opened from.
    fs::path scratch;
};

struct FamilySpecimens {
    std::string family;
    /// By name. Each is built when it is called.
    std::vector<std::pair<std::string, std::function<Specimen()>>> trained;
    std::vector<std::pair<std::string, std::function<Coder()>>> coders;
};

FamilySpecimens wanSpecimens(const Scale& scale);
FamilySpecimens hunyuanSpecimens(const Scale& scale);
FamilySpecimens openSoraSpecimens(const Scale& scale);
FamilySpecimens cosyVoiceSpecimens(const Scale& scale);
FamilySpecimens textSpecimens(const Scale& scale);

/// The model's trainable network at this size. The specimen keeps the model.
Specimen videoSpecimen(const std::shared_ptr<const Model>& model, const Bucket& bucket);

/// Ids that every vocabulary here has.
Tensor randomIds(const Shape& shape, const Random& random);

/// The placeholder with random values. Captions of odd slots are shorter, so that a batch needs padding.
Example randomExample(const Example& placeholder, int slot);

}  // namespace danlu::acceptance
