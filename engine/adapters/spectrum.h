#pragma once

#include "nn/random.h"

namespace danlu {

/// The sum of squares, accurate for a matrix of any size.
double squaredNorm(const Tensor& values);

/// The matrix up * down.
struct Factors {
    Tensor up;
    Tensor down;
};

/// The largest singular values of a change to a matrix, with their vectors. It is all on the host and in fp32.
class Spectrum {
public:
    /// All of them, without the product ever being formed.
    explicit Spectrum(const Factors& factors);
    /// The first `most`, by randomised subspace iteration (Halko, Martinsson and Tropp, 2011).
    Spectrum(const Tensor& matrix, std::int64_t most, const Random& random);

    [[nodiscard]] std::int64_t size() const { return m_values.numel(); }
    /// What the best product of this rank leaves out. At 0, that is the whole change.
    [[nodiscard]] double squaredErrorAt(std::int64_t rank) const;
    /// That product, with zeros beyond size(). Each half has the root of every singular value.
    [[nodiscard]] Factors truncated(std::int64_t rank) const;
    /// The error of such a product after it was rounded to another type.
    [[nodiscard]] double squaredErrorOf(const Factors& rounded) const;

private:
    Tensor m_left;
    Tensor m_values;
    Tensor m_right;
    /// The squared norm of what lies beyond these values.
    double m_rest = 0;
};

}  // namespace danlu
