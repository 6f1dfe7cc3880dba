#include "adapters/spectrum.h"

#include <algorithm>

namespace danlu {
namespace {

Tensor orthonormalised(const Tensor& columns) {
    return std::get<0>(at::linalg_qr(columns));
}

}  // namespace

double squaredNorm(const Tensor& values) {
    constexpr std::int64_t kElementsAtOnce = 1 << 20;
    double sum = 0;
    for (const Tensor& part : values.reshape(-1).split(kElementsAtOnce))
        sum += part.to(at::kDouble).square().sum().item<double>();
    return sum;
}

Spectrum::Spectrum(const Factors& factors) {
    const auto [upBasis, upRest] = at::linalg_qr(factors.up);
    const auto [downBasis, downRest] = at::linalg_qr(factors.down.t());
    const auto [left, values, right] = at::linalg_svd(upRest.mm(downRest.t()), /*full_matrices=*/false);
    m_left = upBasis.mm(left);
    m_values = values;
    m_right = right.mm(downBasis.t());
}

Spectrum::Spectrum(const Tensor& matrix, std::int64_t most, const Random& random) {
    // The spectrum of a finetune falls slowly, so the vectors need some passes to settle, and some to spare.
    constexpr int kPasses = 4;
    constexpr std::int64_t kSpare = 16;
    const std::int64_t width = std::min({most + kSpare, matrix.size(0), matrix.size(1)});
    Tensor basis = orthonormalised(matrix.mm(random.normal({matrix.size(1), width})));
    for (int pass = 0; pass < kPasses; ++pass)
        basis = orthonormalised(matrix.mm(orthonormalised(matrix.t().mm(basis))));
    const auto [left, values, right] = at::linalg_svd(basis.t().mm(matrix), /*full_matrices=*/false);
    m_left = basis.mm(left.slice(1, 0, most));
    m_values = values.slice(0, 0, most);
    m_right = right.slice(0, 0, most).contiguous();
    m_rest = squaredNorm(matrix.addmm(m_left * m_values, m_right, 1, -1));
}

double Spectrum::squaredErrorAt(std::int64_t rank) const {
    return m_rest + squaredNorm(m_values.slice(0, rank));
}

Factors Spectrum::truncated(std::int64_t rank) const {
    const Tensor roots = m_values.slice(0, 0, rank).sqrt();
    Factors factors{at::zeros({m_left.size(0), rank}), at::zeros({rank, m_right.size(1)})};
    factors.up.slice(1, 0, size()).copy_(m_left.slice(1, 0, rank) * roots);
    factors.down.slice(0, 0, size()).copy_(m_right.slice(0, 0, rank) * roots.unsqueeze(1));
    return factors;
}

double Spectrum::squaredErrorOf(const Factors& rounded) const {
    // The difference is itself a product U D, whose squared norm is the sum of the entries of U'U times those of D D'.
    const Tensor up = at::cat({(m_left * m_values).to(at::kDouble), -rounded.up.to(at::kDouble)}, 1);
    const Tensor down = at::cat({m_right.to(at::kDouble), rounded.down.to(at::kDouble)});
    return m_rest + std::max(0.0, (up.t().mm(up) * down.mm(down.t())).sum().item<double>());
}

}  // namespace danlu
