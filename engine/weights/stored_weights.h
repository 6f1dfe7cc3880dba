#pragma once

#include <optional>

#include "weights/file_contents.h"
#include "weights/mapped_file.h"
#include "weights/weight_sets.h"

namespace danlu {

/// The tensors of a set of files, just as they are stored. Opening it reads only headers.
class StoredWeights final : public TensorSource {
public:
    struct File {
        fs::path path;
        /// Null for a shard that is absent.
        std::shared_ptr<const MappedFile> mapping;
        FileContents contents;
    };

    /// Throws InputError for a damaged file. One that is cut off, or an absent shard, only makes a `shortfall`, so
    /// that a model can be identified before its download has finished.
    explicit StoredWeights(WeightSet set);

    [[nodiscard]] std::vector<std::string> names() const override { return keysOf(m_tensors); }
    [[nodiscard]] bool contains(const std::string& name) const override { return m_tensors.contains(name); }
    /// One that is stored at a misaligned address, or as a view with gaps, is copied.
    [[nodiscard]] at::Tensor tensor(const std::string& name) const override;
    [[nodiscard]] TensorHeader header(const std::string& name) const override { return find(name).tensor->header; }
    [[nodiscard]] std::vector<at::Tensor> ingredients(const std::string& name) const override;
    [[nodiscard]] std::vector<at::Tensor> packedRows(const std::string& name) const override;

    [[nodiscard]] const WeightSet& set() const { return m_set; }
    [[nodiscard]] const std::vector<File>& files() const { return m_files; }
    [[nodiscard]] std::int64_t bytes() const;
    /// The first file that is cut off or absent.
    [[nodiscard]] const std::optional<Message>& shortfall() const { return m_shortfall; }

private:
    struct Place {
        const File* file;
        const StoredTensor* tensor;
    };

    [[nodiscard]] const Place& find(const std::string& name) const;

    WeightSet m_set;
    std::vector<File> m_files;
    std::map<std::string, Place> m_tensors;
    std::optional<Message> m_shortfall;
};

}  // namespace danlu
