#pragma once

#include <span>

#include "nn/unit.h"

namespace danlu {

/// A way to store a frozen matrix in fewer bits, as several pieces: its values, and what scales them.
///
/// Every piece has one row for each row of the matrix, and that row depends on no other. So a rank quantises only the
/// rows of its shard, and a layer can be split by its outputs.
class Quantisation {
public:
    struct Piece {
        /// What follows the module's name: "weight" for the first piece, and then such as "weight_scale".
        std::string name;
        Shape shape;
        at::ScalarType type = at::kFloat;
    };

    Quantisation() = default;
    virtual ~Quantisation() = default;
    Quantisation(const Quantisation&) = delete;
    Quantisation& operator=(const Quantisation&) = delete;

    /// The pieces of a matrix of this shape, in the order in which the other functions take them.
    [[nodiscard]] virtual std::vector<Piece> declare(const Shape& matrix) const = 0;
    /// The pieces of a module's weight. Empty if that weight is not stored in this way.
    [[nodiscard]] virtual std::vector<Tensor> piecesIn(const Weights& module) const = 0;

    /// One piece of some fp32 rows, on their device.
    [[nodiscard]] virtual Tensor quantise(std::size_t piece, const Tensor& rows) const = 0;
    /// The pieces of a matrix that a file holds in this way already, since quantising it again would round it twice.
    /// `stored` is its values and then any scales. Empty if the file holds it in another way.
    [[nodiscard]] virtual std::vector<Tensor> adopt(const Shape& matrix, std::span<const Tensor> stored) const = 0;
    /// Writes the matrix into `matrix`, which has the type that the layer computes in.
    virtual void dequantise(std::span<const Tensor> pieces, const Tensor& matrix) const = 0;

    [[nodiscard]] virtual std::int64_t columns(std::span<const Tensor> pieces) const = 0;
    /// The pieces of some of the matrix's columns.
    [[nodiscard]] virtual std::vector<Tensor> sliceColumns(std::span<const Tensor> pieces, std::int64_t first,
                                                           std::int64_t count) const = 0;
};

}  // namespace danlu
