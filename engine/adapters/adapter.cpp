#include "adapters/adapter.h"

#include <algorithm>

namespace danlu {

AdaptedWeight Adapter::adapt(const Weights& module, LinearWeight weight) const {
    const Tensor own = module.optional(roles().front());
    if (!own.defined()) return {std::move(weight)};
    // An adapter's tensors have the type that the layer computes in, which a quantised matrix does not show.
    return {LinearWeight(merge(weight.to(at::kFloat), module).to(own.scalar_type()))};
}

AdapterTensorName Adapter::parse(const std::string& name) const {
    const auto role =
        std::ranges::find_if(roles(), [&](const std::string& each) { return name.ends_with("." + each); });
    TORCH_CHECK(role != roles().end(), name, " is not a tensor of this adapter");
    return {name.substr(0, name.size() - role->size() - 1), *role};
}

}  // namespace danlu
