#pragma once

#include <set>

#include "weights/renaming.h"

namespace danlu {

/// Stored weights under a network's own names and shapes, and the way back.
class RenamedWeights final : public TensorSource {
public:
    using Values = std::function<at::Tensor(const std::string& name)>;

    /// `shapes` must be a view of `stored`. Holds those of the `declared` tensors that are there in the right shape.
    RenamedWeights(std::shared_ptr<const TensorSource> stored, const StoredShapes& shapes,
                   const std::map<std::string, std::vector<std::int64_t>>& declared);

    [[nodiscard]] std::vector<std::string> names() const override { return keysOf(m_tensors); }
    [[nodiscard]] bool contains(const std::string& name) const override { return m_tensors.contains(name); }
    [[nodiscard]] at::Tensor tensor(const std::string& name) const override;
    [[nodiscard]] TensorHeader header(const std::string& name) const override;
    [[nodiscard]] std::vector<at::Tensor> ingredients(const std::string& name) const override;
    [[nodiscard]] std::vector<at::Tensor> packedRows(const std::string& name) const override;

    /// For files in which the matrices whose names have this `ending` consist of so many `parts`, and store them in
    /// turns: the first of each part's `pieces`, then the second of each, and so on.
    [[nodiscard]] std::shared_ptr<const RenamedWeights> withInterleavedRows(std::string_view ending, std::int64_t parts,
                                                                            std::int64_t pieces) const;

    // The rest speaks in stored names.
    [[nodiscard]] const TensorSource& stored() const { return *m_stored; }
    [[nodiscard]] const std::set<std::string>& missing() const { return m_missing; }
    /// Whether the network reads all of a stored tensor.
    [[nodiscard]] bool uses(const std::string& storedName) const;
    /// The stored tensor as it would be if the network's tensors had these values. One that is not used stays.
    [[nodiscard]] at::Tensor restore(const std::string& storedName, const Values& values) const;

private:
    RenamedWeights() = default;

    /// A run of elements that a tensor of the network and a stored one have in common.
    struct Run {
        std::string name;
        std::string storedName;
        std::int64_t offset = 0;
        std::int64_t storedOffset = 0;
        std::int64_t length = 0;
    };
    struct Declared {
        std::vector<std::int64_t> shape;
        std::vector<Run> runs;
    };

    std::shared_ptr<const TensorSource> m_stored;
    std::map<std::string, Declared> m_tensors;
    std::map<std::string, std::vector<Run>> m_runsByStoredName;
    std::set<std::string> m_missing;
};

}  // namespace danlu
