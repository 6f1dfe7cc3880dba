#pragma once

#include <ATen/ATen.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace danlu {

/// How a file has quantised a tensor, beyond what its type says.
struct Packing {
    enum class Kind : std::uint8_t { None, Int8Rows, Gguf };

    Kind kind = Kind::None;
    /// For int8, the size of the groups that are rotated (convrot.h). For GGUF, the number of the tensor's type.
    int variant = 0;

    bool operator==(const Packing&) const = default;
};

struct TensorHeader {
    std::string name;
    std::vector<std::int64_t> shape;
    /// bf16 for one that is packed in integers.
    at::ScalarType type = at::kFloat;
    Packing packing;
};

/// How a file's tensors differ from those that a network declares. A wrong shape counts as both.
struct WeightDifference {
    std::vector<std::string> missing;
    std::vector<std::string> unexpected;

    [[nodiscard]] std::size_t count() const { return missing.size() + unexpected.size(); }
};

/// Named tensors on the host, usually mapped from files. Safe to read from several threads.
class TensorSource {
public:
    TensorSource() = default;
    virtual ~TensorSource() = default;
    TensorSource(const TensorSource&) = delete;
    TensorSource& operator=(const TensorSource&) = delete;

    /// Sorted.
    [[nodiscard]] virtual std::vector<std::string> names() const = 0;
    [[nodiscard]] virtual bool contains(const std::string& name) const = 0;
    /// A contiguous, read-only tensor. If it is stored just so, it keeps the mapping alive and touches no page until
    /// read; if it has to be joined or scaled, each call makes it anew.
    [[nodiscard]] virtual at::Tensor tensor(const std::string& name) const = 0;

    // These two stay cheap where `tensor` has work to do.
    /// The type is the stored one.
    [[nodiscard]] virtual TensorHeader header(const std::string& name) const {
        const at::Tensor values = tensor(name);
        return {name, values.sizes().vec(), values.scalar_type()};
    }
    /// The stored tensors that it is made of.
    [[nodiscard]] virtual std::vector<at::Tensor> ingredients(const std::string& name) const { return {tensor(name)}; }
    /// A packed matrix as it is stored, with a row in each piece for each of its rows: int8 values and their fp32
    /// scales, or GGUF's blocks as bytes.
    [[nodiscard]] virtual std::vector<at::Tensor> packedRows(const std::string& /*name*/) const { return {}; }
};

/// Several sets of weights as one, each under its prefix: {{"high_noise.", first}, {"low_noise.", second}}.
std::shared_ptr<const TensorSource> joinWeights(
    const std::map<std::string, std::shared_ptr<const TensorSource>>& byPrefix);

/// For `names()`.
template <class Value>
std::vector<std::string> keysOf(const std::map<std::string, Value>& map) {
    std::vector<std::string> keys;
    keys.reserve(map.size());
    for (const auto& entry : map) keys.push_back(entry.first);
    return keys;
}

}  // namespace danlu
