#pragma once

#include "nn/unit.h"
#include "weights/tensor_source.h"

namespace danlu {

/// A stored matrix as an fp8 base holds it: e4m3 values, and a scale for each row. A matrix that is stored in e4m3
/// keeps its values and its scale, since quantising it again would round it twice. Any other is quantised on the device
/// that asks, and only in the rows asked for.
class Fp8Rows {
public:
    Fp8Rows(const TensorSource& weights, const std::string& name);

    // The results are on the device or on the host.
    [[nodiscard]] Tensor values(std::int64_t first, std::int64_t count, at::Device device) const;
    [[nodiscard]] Tensor scales(std::int64_t first, std::int64_t count, at::Device device) const;

private:
    [[nodiscard]] Tensor widened(std::int64_t first, std::int64_t count, at::Device device) const;

    Tensor m_matrix;
    /// Defined if the matrix is kept as it is.
    Tensor m_storedScales;
};

}  // namespace danlu
