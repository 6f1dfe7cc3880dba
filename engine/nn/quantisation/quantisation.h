#pragma once

#include <optional>
#include <span>

#include "nn/quantisation/eight_bit_matrix.h"
#include "weights/tensor_source.h"

namespace danlu {

/// A way to store a frozen matrix in fewer bits, as several pieces: its values, and what scales them.
///
/// Every piece has one row for each row of the matrix, and that row depends on no other. So a rank quantises only the
/// rows of its shard, and a layer can be split by its outputs.
class Quantisation {
public:
    struct Piece {
        /// What follows the module's name, such as "weight" or "weight_scale".
        std::string name;
        Shape shape;
        at::ScalarType type = at::kFloat;
    };

    Quantisation() = default;
    virtual ~Quantisation() = default;
    Quantisation(const Quantisation&) = delete;
    Quantisation& operator=(const Quantisation&) = delete;

    /// The form of this format that suits a matrix, given how its file holds it. Null if it has to stay dense.
    [[nodiscard]] virtual const Quantisation* formFor(const Shape& /*matrix*/, Packing /*stored*/) const {
        return this;
    }
    /// The form in which a module's weight is stored, which the names of its pieces show. Null if it is dense.
    [[nodiscard]] virtual const Quantisation* formIn(const Weights& module) const {
        return piecesIn(module).empty() ? nullptr : this;
    }
    /// If a file holds a matrix in this way, TensorSource::packedRows gives its pieces.
    [[nodiscard]] virtual std::optional<Packing> packing() const { return std::nullopt; }

    /// The pieces of a matrix of this shape, in the order in which the other functions take them.
    [[nodiscard]] virtual std::vector<Piece> declare(const Shape& matrix) const = 0;
    /// The pieces of a module's weight. Empty if that weight is not stored in this way.
    [[nodiscard]] virtual std::vector<Tensor> piecesIn(const Weights& module) const = 0;

    /// One piece of some fp32 rows, on their device.
    [[nodiscard]] virtual Tensor quantise(std::size_t piece, const Tensor& rows) const = 0;
    /// The pieces of a matrix that a file holds in this way already, since quantising it again would round it twice.
    /// `stored` is its values and then any scales. Empty if the file holds it in another way.
    [[nodiscard]] virtual std::vector<Tensor> adopt(const Shape& /*matrix*/, std::span<const Tensor> /*stored*/) const {
        return {};
    }
    /// Writes the matrix into `matrix`, which has the type that the layer computes in.
    virtual void dequantise(std::span<const Tensor> pieces, const Tensor& matrix) const = 0;
    /// Empty for a format that has no products of its own.
    [[nodiscard]] virtual std::optional<EightBitMatrix> inEightBits(std::span<const Tensor> /*pieces*/) const {
        return std::nullopt;
    }

    [[nodiscard]] virtual std::int64_t columns(std::span<const Tensor> pieces) const = 0;
    /// The pieces of some of the matrix's columns. Empty if that would cut through a block or a rotated group.
    [[nodiscard]] virtual std::vector<Tensor> sliceColumns(std::span<const Tensor> pieces, std::int64_t first,
                                                           std::int64_t count) const = 0;
};

/// For Quantisation::formIn: the first of the forms that finds its pieces in the module.
template <class Forms>
const Quantisation* firstFormIn(const Forms& forms, const Weights& module) {
    for (const Quantisation& form : forms) {
        if (!form.piecesIn(module).empty()) return &form;
    }
    return nullptr;
}

}  // namespace danlu
