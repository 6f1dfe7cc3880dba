#pragma once

#include "models/api/model.h"
#include "parallel/sharding/layout.h"

namespace danlu {

struct Precision {
    at::ScalarType compute = at::kFloat;
    /// The frozen linear layers of the blocks are stored in fp8.
    bool fp8Base = false;
};

/// A network, with the decision of which parameters it has, which of them train, and where their values come from.
struct Trainee {
    const Network* network = nullptr;
    Unit loss;
    UnitParameters parameters;
    ValueSource source;
    double loraScale = 1;
    at::ScalarType computeType = at::kFloat;

    /// Each once.
    [[nodiscard]] std::vector<Parameter> trainable() const;
};

/// The pretrained weights, all frozen or all trainable. The component must outlive the result.
Trainee pretrained(const Component& component, Unit loss, const Precision& precision, bool trainable);

/// The linear layers that LoRA may adapt, by module name, with their [out, in] shapes.
std::map<std::string, Shape> adaptableModules(const Network& network);

/// LoRA weights, named as in nn/linear.h.
struct Adapters {
    std::map<std::string, Shape> shapes;
    ValueSource values;

    static Adapters of(TensorMap tensors);
    /// Without effect yet.
    static Adapters fresh(const std::map<std::string, Shape>& modules, int rank, const Random& random);
};

/// Adds the adapters to the units that hold their modules.
void attachAdapters(Trainee& trainee, Adapters adapters, double scale, bool trainable);

/// What the job trains. Throws InputError.
Trainee traineeFor(const Job& job, const Model& model, const Precision& precision);

}  // namespace danlu
