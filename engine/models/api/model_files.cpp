#include "models/api/model_files.h"

#include "base/error.h"
#include "weights/renamed_weights.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

std::string tokenizerTensorIn(const TensorSource& weights) {
    for (const std::string& name : weights.names()) {
        if (name.ends_with(kEmbeddedTokenizer)) return name;
    }
    return {};
}

}  // namespace

std::string Part::embeddedTokenizer() const {
    return tokenizerTensorIn(*files);
}

const fs::path& ModelFiles::path(const std::string& key) const {
    return parts.contains(key) ? parts.at(key).path : tokenizers.at(key);
}

std::shared_ptr<const TensorSource> ModelFiles::weights(const std::string& key) const {
    return parts.at(key).weights;
}

std::shared_ptr<const TensorSource> ModelFiles::weightsIfAny(const std::string& key) const {
    return parts.contains(key) ? weights(key) : nullptr;
}

void ModelFiles::requireFit(bool fits, const std::string& key) const {
    if (!fits) throw InputError("model_parts_differ", {{"path", path(key).string()}});
}

std::unique_ptr<Tokenizer> ModelFiles::tokenizer(const std::string& key) const {
    const fs::path& path = tokenizers.at(key);
    if (!hasWeightsExtension(path)) return openTokenizer(path);
    const StoredWeights weights(weightSetAt(path));
    const std::string name = tokenizerTensorIn(weights);
    if (name.empty()) return openTokenizer(path);
    const at::Tensor stored = weights.tensor(name);
    return parseTokenizer({static_cast<const char*>(stored.const_data_ptr()), stored.nbytes()}, path);
}

fs::path ModelFiles::configFolder() const {
    return (replaced.contains(kTransformer) ? replaced : parts).at(kTransformer).configFile.parent_path();
}

Json ModelFiles::json(const fs::path& relative) const {
    std::error_code absent;
    return !root.empty() && fs::exists(root / relative, absent) ? readJsonFile(root / relative) : Json::object();
}

}  // namespace danlu
