#include "nn/dropout.h"

#include "nn/autograd.h"

namespace danlu {
namespace {

constexpr std::int64_t kDropoutAxes = 3;

std::int32_t oddKey(const Random& random) {
    return static_cast<std::int32_t>(random.bits() | 1);
}

}  // namespace

Tensor dropoutKeys(std::span<const Random> samples, std::int64_t extent) {
    const Tensor keys = at::empty({std::ssize(samples), kDropoutAxes, extent}, at::kInt);
    auto* next = keys.mutable_data_ptr<std::int32_t>();
    for (const Random& sample : samples) {
        for (std::int64_t axis = 0; axis < kDropoutAxes; ++axis) {
            const Random random = sample.at("dropout").at(axis);
            for (std::int64_t index = 0; index < extent; ++index) *next++ = oddKey(random.at(index));
        }
    }
    return keys;
}

Dropout::Dropout(const TensorMap& inputs, std::string_view unit) : m_unit(Random(0).at(unit)) {
    if (const auto found = inputs.find(kDropoutKeys); found != inputs.end()) m_keys = found->second;
}

Tensor Dropout::operator()(const Tensor& x, double rate, std::string_view site) const {
    if (!m_keys.defined() || rate == 0) return x;
    const auto along = [&](std::int64_t axis, std::int64_t size) { return m_keys.select(1, axis).narrow(1, 0, size); };
    // Multiplicative hashing: the wrapped product of random odd numbers is uniform, at one operation for each element.
    Tensor rows = (along(0, x.size(-2)) * oddKey(m_unit.at(site))).unsqueeze(2);
    Tensor columns = along(1, x.size(-1)).unsqueeze(1);
    if (x.dim() == 4) {
        rows = rows.unsqueeze(1) * along(2, x.size(1)).unsqueeze(2).unsqueeze(3);
        columns = columns.unsqueeze(1);
    }
    const Tensor dropped = (rows * columns).lt(static_cast<std::int64_t>((rate - 0.5) * 0x1p32));
    const auto thin = [dropped, rate](const Tensor& values) {
        return values.mul(1 / (1 - rate)).masked_fill_(dropped, 0);
    };
    return differentiable({x}, [&]() -> Derivation {
        return {thin(x), [thin](const Tensor& gradient) { return std::vector{thin(gradient)}; }};
    });
}

}  // namespace danlu
