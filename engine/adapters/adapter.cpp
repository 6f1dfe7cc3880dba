#include "adapters/adapter.h"

#include <algorithm>
#include <cmath>

namespace danlu {

Tensor Adapter::average(const std::string& role, const std::vector<Tensor>& /*values*/) const {
    TORCH_CHECK(false, role, " has no exact average");
}

std::map<std::string, Shape> Adapter::trainedShapes(const TensorMap& stored) const {
    std::map<std::string, Shape> shapes;
    for (const auto& [role, value] : stored) shapes[role] = value.sizes().vec();
    return shapes;
}

AdapterTensorName Adapter::parse(const std::string& name) const {
    const auto role =
        std::ranges::find_if(roles(), [&](const std::string& each) { return name.ends_with("." + each); });
    TORCH_CHECK(role != roles().end(), name, " is not a tensor of this adapter");
    return {name.substr(0, name.size() - role->size() - 1), *role};
}

Tensor Adapter::randomMatrix(const Shape& shape, const Random& random) {
    return random.uniform(shape, 1 / std::sqrt(static_cast<double>(shape[1])));
}

}  // namespace danlu
