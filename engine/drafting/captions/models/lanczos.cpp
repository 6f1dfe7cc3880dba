#include "drafting/captions/models/lanczos.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace danlu::drafting::captions {
namespace {

constexpr double kLobes = 3;
/// Pillow's weights are whole multiples of its inverse.
constexpr double kFixedOne = 1 << 22;

double lanczosAt(double x) {
    const double angle = std::numbers::pi * x;
    if (std::abs(x) >= kLobes) return 0;
    return x == 0 ? 1 : std::sin(angle) / angle * (std::sin(angle / kLobes) / (angle / kLobes));
}

/// Resizes the first dimension.
Tensor lanczosRows(const Tensor& bytes, std::int64_t count) {
    if (bytes.size(0) == count) return bytes;
    const Tensor rows = bytes.contiguous().flatten(1);
    const double scale = static_cast<double>(rows.size(0)) / static_cast<double>(count);
    const double stretch = std::max(scale, 1.0);
    const Tensor result = at::empty({count, rows.size(1)}, at::kByte);
    for (std::int64_t row = 0; row < count; ++row) {
        const double centre = (static_cast<double>(row) + 0.5) * scale;
        const std::int64_t first = std::max(std::lround(centre - kLobes * stretch), 0L);
        const std::int64_t end = std::min(std::lround(centre + kLobes * stretch), rows.size(0));
        std::vector<double> weights(end - first);
        for (std::int64_t tap = first; tap < end; ++tap)
            weights[tap - first] = lanczosAt((static_cast<double>(tap) - centre + 0.5) / stretch);
        const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
        for (double& weight : weights) weight = std::round(weight / sum * kFixedOne) / kFixedOne;
        // In fp64, these sums are exact.
        const Tensor mixed = at::tensor(weights).matmul(rows.slice(0, first, end).to(at::kDouble));
        result[row].copy_(mixed.add_(0.5).clamp_(0, 255));
    }
    Shape shape = bytes.sizes().vec();
    shape[0] = count;
    return result.view(shape);
}

}  // namespace

Tensor lanczosResized(const Tensor& pictures_TCHW, std::int64_t height, std::int64_t width) {
    const auto down = [&](const Tensor& x) { return lanczosRows(x.movedim(2, 0), height).movedim(0, 2); };
    const auto across = [&](const Tensor& x) { return lanczosRows(x.movedim(3, 0), width).movedim(0, 3); };
    // Each pass rounds, so their order counts. This is Pillow 13's.
    const std::int64_t lostRows = pictures_TCHW.size(2) - height;
    const bool downFirst = lostRows > 0 && lostRows > 2 * (pictures_TCHW.size(3) - width);
    return (downFirst ? across(down(pictures_TCHW)) : down(across(pictures_TCHW))).clone(at::MemoryFormat::Contiguous);
}

}  // namespace danlu::drafting::captions
