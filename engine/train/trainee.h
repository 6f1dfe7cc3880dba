#pragma once

#include "adapters/adapter_set.h"
#include "models/api/model.h"
#include "nn/token_routing.h"
#include "parallel/sharding/layout.h"

namespace danlu {

struct Precision {
    at::ScalarType compute = at::kFloat;
    /// Of the blocks' linear layers, while they are frozen.
    BaseFormat base = BaseFormat::Dense;
    Products products = Products::Same;
};

/// How a model's own files hold the matrices that a BaseFormat applies to.
struct StoredBase {
    /// The format that keeps them exactly as they are. Dense for floats, fp8 among them.
    BaseFormat format = BaseFormat::Dense;
    /// Whether most of those weights have no more than 4 bits.
    bool hasFourBits = false;

    static StoredBase of(const Component& component);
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
    /// Dense and Same if the pretrained weights train.
    BaseFormat base = BaseFormat::Dense;
    Products products = Products::Same;
    /// The one that the network has.
    TokenRoute route;

    /// Has the units compute with the adapter that `choose` gives. It must be called only once.
    void adaptWith(const std::function<const LinearAdapter*(const Pass& pass)>& choose);

    /// Each once.
    [[nodiscard]] std::vector<Parameter> trainable() const;
};

/// The pretrained weights, all frozen or all trainable. The component must outlive the result. With `like`, each
/// matrix is quantised in the form that it has there, so that these weights can take the place of those.
Trainee pretrained(const Component& component, Unit loss, const Precision& precision, bool trainable,
                   const Component* like = nullptr);

/// Adds the adapters to the units that hold their modules.
void attachAdapters(Trainee& trainee, const AdapterSet& adapters, bool trainable);

/// The first blocks, which see all tokens, unless a job says otherwise: 2 of Wan 1.3B's 30.
int usualRoutingMargin(int routableBlocks);
/// Throws InputError if the network cannot have such a route.
TokenRoute routeFor(const RoutingSettings& settings, const Network& network);

/// What the job trains. Throws InputError.
Trainee traineeFor(const Job& job, const Model& model, const Precision& precision, const Component* like = nullptr);

}  // namespace danlu
