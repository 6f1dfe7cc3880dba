#include "weights/stored_weights.h"

#include "base/error.h"
#include "weights/gguf/gguf.h"

namespace danlu {

StoredWeights::StoredWeights(WeightSet set) : m_set(std::move(set)) {
    for (const fs::path& path : m_set.files) {
        File& file = m_files.emplace_back(File{.path = path});
        std::error_code error;
        const bool isAbsent = m_set.files.size() > 1 && !fs::exists(path, error) && !error;
        if (!isAbsent) {
            file.mapping = std::make_shared<const MappedFile>(path);
            file.contents = parseWeightFile(file.mapping->bytes(), path);
        }
        if ((isAbsent || file.contents.cutOff) && !m_shortfall) {
            m_shortfall = Message{isAbsent ? "weights.shard_missing" : "weights.cut_off", {{"path", path.string()}}};
        }
    }
    for (const File& file : m_files) {
        for (const StoredTensor& tensor : file.contents.tensors) {
            if (m_tensors.emplace(tensor.header.name, Place{&file, &tensor}).second) continue;
            throw InputError("weights.tensor_twice",
                             {{"path", file.path.parent_path().string()}, {"name", tensor.header.name}});
        }
    }
}

const StoredWeights::Place& StoredWeights::find(const std::string& name) const {
    const auto found = m_tensors.find(name);
    if (found != m_tensors.end()) return found->second;
    throw InputError("weights.tensor_missing", {{"path", m_set.path().string()}, {"name", name}});
}

at::Tensor StoredWeights::tensor(const std::string& name) const {
    const auto& [file, stored] = find(name);
    if (file->contents.cutOff) throw InputError("weights.cut_off", {{"path", file->path.string()}});
    return tensorIn(file->mapping->bytes(), *stored, file->mapping);
}

std::vector<at::Tensor> StoredWeights::ingredients(const std::string& name) const {
    const auto& [file, stored] = find(name);
    if (!gguf::isInBlocks(stored->header.packing) || file->contents.cutOff) return {tensor(name)};
    return {bytesIn(file->mapping->bytes(), *stored, file->mapping)};
}

std::vector<at::Tensor> StoredWeights::packedRows(const std::string& name) const {
    const TensorHeader& stored = find(name).tensor->header;
    if (!gguf::isInBlocks(stored.packing)) return {};
    return {ingredients(name).front().view({stored.shape.front(), -1})};
}

std::int64_t StoredWeights::bytes() const {
    std::int64_t total = 0;
    for (const File& file : m_files) total += file.mapping ? std::ssize(file.mapping->bytes()) : 0;
    return total;
}

}  // namespace danlu
