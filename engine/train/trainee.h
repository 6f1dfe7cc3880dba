#pragma once

#include "adapters/adapter_set.h"
#include "models/api/model.h"
#include "parallel/sharding/layout.h"

namespace danlu {

struct Precision {
    at::ScalarType compute = at::kFloat;
    /// Of the blocks' linear layers, while they are frozen.
    BaseFormat base = BaseFormat::Dense;
};

/// A network, with the decision of which parameters it has, which of them train, and where their values come from.
struct Trainee {
    /// Its units know how their weights are stored and adapted, so running them takes nothing else.
    std::shared_ptr<const Network> network;
    Unit loss;
    UnitParameters parameters;
    ValueSource source;
    /// Null without adapters.
    std::shared_ptr<const Adapter> adapter;
    at::ScalarType computeType = at::kFloat;

    /// Has the units compute with the adapter that `choose` gives. It must be called only once.
    void adaptWith(const std::function<const LinearAdapter*(const Pass& pass)>& choose);

    /// Each once.
    [[nodiscard]] std::vector<Parameter> trainable() const;
};

/// The pretrained weights, all frozen or all trainable. The component must outlive the result.
Trainee pretrained(const Component& component, Unit loss, const Precision& precision, bool trainable);

/// Adds the adapters to the units that hold their modules.
void attachAdapters(Trainee& trainee, const AdapterSet& adapters, bool trainable);

/// What the job trains. Throws InputError.
Trainee traineeFor(const Job& job, const Model& model, const Precision& precision);

}  // namespace danlu
