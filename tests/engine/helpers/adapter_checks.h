#pragma once

#include "train/export/adapter_file.h"

namespace danlu::test {

/// What a file holds for the model's layers, as "<module>.<role>".
inline TensorMap adapterTensorsIn(const fs::path& file, const Model& model) {
    TensorMap tensors;
    for (const auto& [weight, layer] : readAdapters(file, model).layers) {
        for (const auto& [role, value] : layer) tensors[c10::str(moduleOf(weight), ".", role)] = value;
    }
    return tensors;
}

inline double relativeError(const Tensor& found, const Tensor& expected) {
    return ((found.to(at::kDouble) - expected).norm() / expected.to(at::kDouble).norm()).item<double>();
}

}  // namespace danlu::test
