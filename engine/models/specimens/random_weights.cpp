#include "models/specimens/random_weights.h"

#include "weights/renamed_weights.h"

namespace danlu {
namespace {

class TensorsInMemory final : public TensorSource {
public:
    explicit TensorsInMemory(TensorMap tensors) : m_tensors(std::move(tensors)) {}

    [[nodiscard]] std::vector<std::string> names() const override {
        std::vector<std::string> all;
        for (const auto& entry : m_tensors) all.push_back(entry.first);
        return all;
    }
    [[nodiscard]] bool contains(const std::string& name) const override { return m_tensors.contains(name); }
    [[nodiscard]] Tensor tensor(const std::string& name) const override { return m_tensors.at(name); }

private:
    TensorMap m_tensors;
};

std::map<std::string, Shape> shapesByName(const Network& network) {
    std::map<std::string, Shape> shapes;
    for (const Unit& unit : network) {
        for (const WeightSpec& spec : unit.weights) shapes[spec.name] = spec.shape;
    }
    return shapes;
}

}  // namespace

Tensor randomWeight(const Shape& shape, const Random& random) {
    if (shape.size() == 1) return random.normal(shape) * 0.5;
    return random.normal(shape) *
           std::sqrt(static_cast<double>(shape[0]) / static_cast<double>(c10::multiply_integers(shape)));
}

Component withRandomWeights(Network network, const Random& random) {
    TensorMap weights;
    for (const Unit& unit : network) {
        for (const WeightSpec& spec : unit.weights) weights[spec.name] = randomWeight(spec.shape, random.at(spec.name));
    }
    return {std::move(network), std::make_shared<TensorsInMemory>(std::move(weights))};
}

Component withRepeatedWeights(Network network) {
    std::map<Shape, Tensor> byShape;
    TensorMap weights;
    for (const auto& [name, shape] : shapesByName(network)) {
        Tensor& values = byShape[shape];
        if (!values.defined()) values = randomWeight(shape, Random(0).at(name)).to(at::kBFloat16);
        weights[name] = values;
    }
    return {std::move(network), std::make_shared<TensorsInMemory>(std::move(weights))};
}

ModelFiles withRandomParts(ModelFiles files, const std::map<std::string, RandomPart>& parts) {
    const Renaming unchanged("random");
    for (const auto& [key, part] : parts) {
        const auto stored = withRandomWeights(part.network, Random(0)).weights;
        const StoredShapes shapes(*stored, "", unchanged, key);
        files.parts[key] = {.config = part.config,
                            .weights = std::make_shared<RenamedWeights>(stored, shapes, shapesByName(part.network))};
    }
    return files;
}

void writeRandomParts(const fs::path& folder, const std::map<std::string, RandomPart>& parts) {
    for (const auto& [key, part] : parts) {
        std::vector<TensorHeader> headers;
        for (const auto& [name, shape] : shapesByName(part.network)) headers.push_back({name, shape, at::kBFloat16});
        makeFolder(folder / key);
        writeFileAtomically(folder / key / "config.json", part.config.dump());
        SafetensorsWriter writer(folder / key / "model.safetensors", headers);
        for (const TensorHeader& each : headers)
            writer.write(each.name, randomWeight(each.shape, Random(0).at(each.name)));
        writer.commit();
    }
}

}  // namespace danlu
