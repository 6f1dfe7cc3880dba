#include "base/error.h"
#include "weights/safetensors.h"
#include "weights/stored_weights.h"

namespace danlu {

std::shared_ptr<const TensorSource> openSafetensors(const fs::path& fileOrFolder) {
    auto weights = std::make_shared<const StoredWeights>(weightSetAt(fileOrFolder));
    if (weights->shortfall()) throw InputError(*weights->shortfall());
    return weights;
}

std::map<std::string, at::Tensor> loadSafetensors(const fs::path& fileOrFolder) {
    const std::shared_ptr<const TensorSource> source = openSafetensors(fileOrFolder);
    std::map<std::string, at::Tensor> tensors;
    for (const std::string& name : source->names()) tensors.emplace(name, source->tensor(name).clone());
    return tensors;
}

SafetensorsListing listSafetensors(const fs::path& fileOrFolder) {
    const StoredWeights weights(weightSetAt(fileOrFolder));
    SafetensorsListing listing{.complete = !weights.shortfall()};
    for (const std::string& name : weights.names()) listing.tensors.push_back(weights.header(name));
    return listing;
}

}  // namespace danlu
