#pragma once

#include "nn/unit.h"
#include "parallel/shares.h"

namespace danlu {

/// A weight as the engine stores it.
struct Parameter {
    std::string name;
    Shape shape;
    at::ScalarType type = at::kFloat;
    bool trainable = false;
    /// For a matrix that is computed from a stored one, and is not asked of the ValueSource. It returns a function that
    /// computes any of the rows on a device.
    std::function<std::function<Tensor(std::int64_t firstRow, std::int64_t rows, at::Device device)>()> derive;

    [[nodiscard]] std::int64_t elements() const { return c10::multiply_integers(shape); }
    [[nodiscard]] std::int64_t bytes() const { return elements() * static_cast<std::int64_t>(c10::elementSize(type)); }
};

/// For each unit of a network, the parameters that it reads.
using UnitParameters = std::vector<std::vector<Parameter>>;
/// A parameter's whole value on the host, in any type. Called from all rank threads.
using ValueSource = std::function<Tensor(const std::string& name)>;

/// Parameters of one type, all frozen or all trainable, end to end in a flat buffer that can be split evenly over the
/// ranks. Unequal shards cut the same buffer at other places.
struct Segment {
    static constexpr std::int64_t kAlignment = kShardBlock;

    struct Entry {
        Parameter parameter;
        std::int64_t offset = 0;
    };

    at::ScalarType type = at::kFloat;
    bool trainable = false;
    std::vector<Entry> entries;
    std::int64_t elements = 0;

    /// Adds each parameter to `views` as a view of the whole buffer.
    void addViews(const Tensor& whole, TensorMap& views) const;
    /// Fills `part`, which stands for the elements from `offset` on, reading only the parameters that lie there.
    /// Derived ones are computed on `device`.
    void fill(const Tensor& part, std::int64_t offset, const ValueSource& source, at::Device device = at::kCPU) const;
};

/// The parameters that are gathered and reduced together: those of one unit, or those that several units share.
struct WeightGroup {
    std::string name;
    std::vector<int> units;
    std::vector<Segment> segments;

    [[nodiscard]] bool isTied() const { return units.size() > 1; }
};

std::vector<WeightGroup> layOut(const UnitParameters& parameters, int ranks);

}  // namespace danlu
