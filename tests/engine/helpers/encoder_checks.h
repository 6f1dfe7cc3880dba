#pragma once

#include <limits>

#include "base/files.h"
#include "nn/pass.h"
#include "nn/unit.h"
#include "simulator/simulator.h"
#include "support/source_folder.h"

namespace danlu::test {

inline fs::path goldenFile(const fs::path& name) {
    return sourceFolder() / "tests" / "golden" / name;
}

/// Runs the units one after another, giving each only what it declared, with weights as the engine would type them.
inline TensorMap runUnits(const Network& network, const TensorMap& stored, TensorMap activations,
                          at::ScalarType computeType = at::kFloat) {
    TensorMap outputs;
    for (const Unit& unit : network) {
        TensorMap weights;
        for (const WeightSpec& spec : unit.weights) {
            weights[spec.name] = stored.at(spec.name).to(spec.fullPrecision ? at::kFloat : computeType);
        }
        TensorMap inputs;
        for (const std::string& name : unit.reads) inputs[name] = activations.at(name);
        for (const std::string& name : unit.mayRead) {
            if (activations.contains(name)) inputs[name] = activations.at(name);
        }
        Pass pass;
        outputs = unit.run(Weights(weights), inputs, pass);
        for (const auto& [name, tensor] : outputs) activations[name] = tensor;
    }
    return outputs;
}

inline TensorMap onSimulatedDevice(TensorMap tensors) {
    for (auto& [name, tensor] : tensors) tensor = tensor.to(simulator::device(1));
    return tensors;
}

/// The network's result from a simulated device, and how often it made the host wait.
inline std::pair<TensorMap, std::int64_t> runOnSimulatedDevice(const Network& network, const TensorMap& stored,
                                                               const TensorMap& inputs) {
    const TensorMap weights = onSimulatedDevice(stored);
    const TensorMap activations = onSimulatedDevice(inputs);
    simulator::reset();
    TensorMap outputs = runUnits(network, weights, activations);
    const std::int64_t waits = simulator::hostWaits(1);
    for (auto& [name, tensor] : outputs) tensor = tensor.cpu();
    return {outputs, waits};
}

/// In the form of the lists in tests/golden/shapes.
inline Json declaredShapes(const Network& network) {
    Json shapes = Json::object();
    for (const Unit& unit : network) {
        for (const WeightSpec& spec : unit.weights) shapes[spec.name] = spec.shape;
    }
    return shapes;
}

/// Infinite if the shapes or types differ.
inline double largestError(const Tensor& actual, const Tensor& expected) {
    if (actual.sizes() != expected.sizes() || actual.scalar_type() != expected.scalar_type()) {
        return std::numeric_limits<double>::infinity();
    }
    return (actual - expected).abs().max().item<double>();
}

}  // namespace danlu::test
