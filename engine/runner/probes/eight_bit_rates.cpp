#include "runner/probes/eight_bit_rates.h"

#include "nn/device.h"
#include "nn/kernels/byte_product.h"
#include "nn/kernels/check.h"
#include "nn/quantisation/eight_bit_matrix.h"
#include "nn/random.h"

namespace danlu {

Rates::EightBit measureEightBitRates(c10::Device device, c10::ScalarType stored, c10::ScalarType type) try {
    const std::int64_t side = device.is_cuda() ? 4096 : 768;
    if (!kernels::hasProductsOf(stored, device, side) || !kernels::trustsProductsOf(stored, device)) return {};
    // A card draws less power on zeros, and then runs faster than it would in training.
    constexpr std::int64_t kDistinctRows = 64;
    const Tensor x = Random(0).normal({kDistinctRows, side}).to(type).to(device).repeat({side / kDistinctRows, 1});
    const EightBitMatrix matrix{.values = (x * 25).to(stored),
                                .outputScales = x.new_ones({side}, at::kFloat),
                                .inputGroup = stored == at::kChar ? rotationFor(side) : 1};
    const EightBitRows rows = matrix.quantise(x);
    const Tensor y = at::zeros_like(x);

    const double product =
        secondsFor(device, [&] { std::ignore = kernels::byteProduct(rows.values, matrix.values, type); });
    const double layer = secondsFor(device, [&] { matrix.multiply(matrix.quantise(x), y, y); });
    const double transposing = secondsFor(device, [&] { std::ignore = matrix.transposed(); });
    // A difference of two timings may come out as nothing.
    constexpr double kLeastShare = 0.05;
    const auto elements = static_cast<double>(x.numel());
    return {.products = 2 * elements * static_cast<double>(side) / product,
            .activations = 2 * elements / std::max(layer - product, kLeastShare * layer),
            .weights = elements / transposing};
} catch (const c10::OutOfMemoryError&) {
    throw;
} catch (const c10::Error&) {
    // A card that refuses these products can still train without them.
    return {};
}

}  // namespace danlu
