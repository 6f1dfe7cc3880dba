#include "adapters/adapter_set.h"

#include "adapters/kinds.h"
#include "base/error.h"

namespace danlu {

AdapterSet AdapterSet::of(std::shared_ptr<const Adapter> adapter, TensorMap tensors) {
    AdapterSet set{std::move(adapter)};
    for (const auto& [name, tensor] : tensors) set.shapes[name] = tensor.sizes().vec();
    set.values = [tensors = std::move(tensors)](const std::string& name) { return tensors.at(name); };
    return set;
}

AdapterSet AdapterSet::fresh(const AdapterSettings& settings, const std::map<std::string, Shape>& modules,
                             const Random& random, Values base) {
    AdapterSet set{makeAdapter(settings)};
    for (const auto& [module, matrix] : modules) {
        for (const auto& [role, shape] : set.adapter->declare(matrix)) set.shapes[c10::str(module, ".", role)] = shape;
    }
    set.values = [adapter = set.adapter, shapes = set.shapes, random, base = std::move(base)](const std::string& name) {
        const AdapterTensorName parts = adapter->parse(name);
        return adapter->initialise(parts.role, shapes.at(name), random.at(name),
                                   [&] { return base(parts.module + ".weight"); });
    };
    return set;
}

void AdapterSet::continueFrom(const AdapterSet& trained, const fs::path& file) {
    for (const auto& [name, shape] : trained.shapes) {
        if (shapes.contains(name) && shapes.at(name) == shape) continue;
        throw InputError(
            adapter->explainMisfit(adapter->parse(name).role, shape, {{"path", file.string()}, {"name", name}}));
    }
    values = trained.over(std::move(values));
}

AdapterSet::Values AdapterSet::over(Values others) const {
    return [set = *this, others = std::move(others)](const std::string& name) {
        return set.shapes.contains(name) ? set.values(name) : others(name);
    };
}

std::map<std::string, Shape> adaptableModules(const Network& network) {
    std::map<std::string, Shape> modules;
    for (const Unit& unit : network) {
        for (const WeightSpec& spec : unit.weights) {
            if (spec.adaptable) modules[moduleOf(spec.name)] = spec.shape;
        }
    }
    return modules;
}

std::string moduleOf(const std::string& weightName) {
    return weightName.substr(0, weightName.rfind('.'));
}

Tensor mergedWeight(const Adapter& adapter, const Tensor& weight, const TensorMap& tensors) {
    return adapter.merge(weight.to(at::kFloat).reshape({weight.size(0), -1}), Weights(tensors)).view(weight.sizes());
}

}  // namespace danlu
