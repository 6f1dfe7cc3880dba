#include "models/model_files.h"

#include "weights/renamed_weights.h"
#include "weights/stored_weights.h"

namespace danlu {

std::string Part::embeddedTokenizer() const {
    for (const std::string& name : files->names()) {
        if (name.ends_with(kEmbeddedTokenizer)) return name;
    }
    return {};
}

const fs::path& ModelFiles::path(const std::string& key) const {
    return parts.contains(key) ? parts.at(key).path : tokenizers.at(key);
}

std::shared_ptr<const TensorSource> ModelFiles::weights(const std::string& key) const {
    return parts.at(key).weights;
}

std::unique_ptr<Tokenizer> ModelFiles::tokenizer(const std::string& key) const {
    for (const auto& [partKey, part] : parts) {
        if (part.path != tokenizers.at(key) || part.embeddedTokenizer().empty()) continue;
        const at::Tensor stored = part.files->tensor(part.embeddedTokenizer());
        const std::string_view bytes(static_cast<const char*>(stored.const_data_ptr()), stored.nbytes());
        return parseTokenizer(bytes, part.path);
    }
    return openTokenizer(tokenizers.at(key));
}

fs::path ModelFiles::configFolder() const {
    return (replaced.contains(kTransformer) ? replaced : parts).at(kTransformer).configFile.parent_path();
}

Json ModelFiles::json(const fs::path& relative) const {
    std::error_code absent;
    return !root.empty() && fs::exists(root / relative, absent) ? readJsonFile(root / relative) : Json::object();
}

}  // namespace danlu
