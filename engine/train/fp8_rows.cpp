#include "train/fp8_rows.h"

#include "nn/linear.h"

namespace danlu {

Fp8Rows::Fp8Rows(const TensorSource& weights, const std::string& name) {
    const TensorHeader header = weights.header(name);
    const std::vector<Tensor> parts = weights.ingredients(name);
    const bool isScaled = parts.size() == 2 && parts[0].sizes() == at::IntArrayRef(header.shape) &&
                          (parts[1].numel() == 1 || parts[1].numel() == header.shape[0]);
    const bool keeps = header.type == at::kFloat8_e4m3fn && isScaled;
    m_matrix = keeps ? parts[0] : weights.tensor(name);
    if (m_matrix.scalar_type() != at::kFloat8_e4m3fn) return;
    m_storedScales = (keeps ? parts[1].to(at::kFloat) : at::ones({1})).reshape({-1, 1}).expand({header.shape[0], 1});
}

Tensor Fp8Rows::widened(std::int64_t first, std::int64_t count, at::Device device) const {
    // In two steps, so that the device does the converting.
    return m_matrix.narrow(0, first, count).to(device).to(at::kFloat);
}

Tensor Fp8Rows::values(std::int64_t first, std::int64_t count, at::Device device) const {
    return m_storedScales.defined() ? m_matrix.narrow(0, first, count) : toFp8(widened(first, count, device));
}

Tensor Fp8Rows::scales(std::int64_t first, std::int64_t count, at::Device device) const {
    return m_storedScales.defined() ? m_storedScales.narrow(0, first, count) : fp8Scale(widened(first, count, device));
}

}  // namespace danlu
