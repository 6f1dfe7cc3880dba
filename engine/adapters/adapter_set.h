#pragma once

#include <memory>

#include "adapters/adapter.h"

namespace danlu {

/// The adapters on some of a network's layers: their kind and scale, and their tensors by name.
struct AdapterSet {
    /// Gives a tensor on the host. It may be called from several threads.
    using Values = std::function<Tensor(const std::string& name)>;

    std::shared_ptr<const Adapter> adapter;
    std::map<std::string, Shape> shapes;
    Values values;

    static AdapterSet of(std::shared_ptr<const Adapter> adapter, TensorMap tensors);
    /// Without effect yet. `modules` has the shapes of the layers' matrices, and `base` the network's own weights.
    static AdapterSet fresh(const AdapterSettings& settings, const std::map<std::string, Shape>& modules,
                            const Random& random, Values base);

    /// Gives the layers that `trained` has those values, and leaves the others as they are. Throws InputError, naming
    /// the file that they came from, if a tensor is not among its own or has another shape.
    void continueFrom(const AdapterSet& trained, const fs::path& file);
    /// Its own values, and those of `others` for any other name.
    [[nodiscard]] Values over(Values others) const;
};

/// The linear layers that an adapter changes unless a job names others, by module name, with the shapes of their
/// matrices.
std::map<std::string, Shape> adaptableModules(const Network& network);

/// "blocks.0.ffn" for "blocks.0.ffn.weight".
std::string moduleOf(const std::string& weightName);

/// A weight in fp32, with the adapter's `tensors` added in. It may be a convolution's, which counts as a matrix.
Tensor mergedWeight(const Adapter& adapter, const Tensor& weight, const TensorMap& tensors);

}  // namespace danlu
