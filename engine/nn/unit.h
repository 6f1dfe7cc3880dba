#pragma once

#include <ATen/ATen.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace danlu {

using at::Tensor;
using Shape = std::vector<std::int64_t>;
using TensorMap = std::map<std::string, Tensor>;

/// The tensors whose names start with `prefix`, without it.
inline TensorMap under(const TensorMap& tensors, const std::string& prefix) {
    TensorMap found;
    for (const auto& [name, tensor] : tensors) {
        if (name.starts_with(prefix)) found[name.substr(prefix.size())] = tensor;
    }
    return found;
}

class Pass;

struct WeightSpec {
    std::string name;  ///< As the model's files have it.
    Shape shape;
    /// Stays fp32 under mixed precision.
    bool fullPrecision = false;
    /// The weight of a linear layer that an adapter may change, and that may be quantised while it is frozen.
    bool adaptable = false;
    /// Stored with the weights, but never trained.
    bool constant = false;
    /// The matrix of a linear layer. Unless it is `adaptable`, an adapter changes it only if a job asks for that.
    bool linear = false;
};

/// The weights that a unit may read while it runs, seen from one module: `weights.in("ffn")["bias"]`.
class Weights {
public:
    explicit Weights(const TensorMap& tensors, std::string prefix = {})
        : m_tensors(&tensors), m_prefix(std::move(prefix)) {}

    [[nodiscard]] Weights in(const std::string& module) const { return Weights(*m_tensors, m_prefix + module + "."); }

    const Tensor& operator[](const std::string& name) const {
        const auto found = m_tensors->find(m_prefix + name);
        TORCH_CHECK(found != m_tensors->end(), "The unit did not declare the weight ", m_prefix, name);
        return found->second;
    }

    /// An undefined tensor if there is no such weight.
    [[nodiscard]] Tensor optional(const std::string& name) const {
        const auto found = m_tensors->find(m_prefix + name);
        return found == m_tensors->end() ? Tensor() : found->second;
    }

private:
    const TensorMap* m_tensors;
    std::string m_prefix;
};

/// One stretch of a network: a pure function of its weights and of named activations. It knows nothing of sharding,
/// recomputation or offload, which the engine applies between units.
struct Unit {
    static constexpr int kEveryExpert = -1;

    std::string name;
    /// Units that declare the same name share that weight.
    std::vector<WeightSpec> weights;
    /// The activations that it reads: the network's inputs, or what earlier units returned.
    std::vector<std::string> reads;
    /// Returns activations that are new, or that replace those of the same name.
    std::function<TensorMap(const Weights& weights, const TensorMap& inputs, Pass& pass)> run;
    /// One of the repeated blocks, to which checkpointing applies.
    bool isBlock = false;
    /// Runs only for the samples that the schedule gave to this expert.
    int expert = kEveryExpert;
    /// Further activations that it reads if they are there, such as the cache of a decoder that is generating.
    std::vector<std::string> mayRead;
    /// A block that can work on any part of the tokens, as nn/token_routing.h describes.
    bool isRoutable = false;
};

/// The `run` of a unit that returns what it reads.
inline TensorMap passOn(const Weights& /*weights*/, const TensorMap& inputs, Pass& /*pass*/) {
    return inputs;
}

/// Units in the order in which they run. The network's result is what the last one returns.
using Network = std::vector<Unit>;

}  // namespace danlu
