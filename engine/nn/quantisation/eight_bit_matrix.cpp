#include "nn/quantisation/eight_bit_matrix.h"

#include "nn/device.h"
#include "nn/kernels/byte_product.h"
#include "nn/kernels/task.h"

namespace danlu {
namespace {

std::int64_t inWholeTiles(std::int64_t rows) {
    return (rows + kernels::kByteProductRowMultiple - 1) / kernels::kByteProductRowMultiple *
           kernels::kByteProductRowMultiple;
}

/// The unscaled product is wider than the result, so it exists for only some rows at a time.
std::int64_t rowsAtOnce(const Tensor& output) {
    constexpr std::int64_t kElementsOnGpu = std::int64_t{1} << 24;
    constexpr std::int64_t kFewestRows = 1152;
    const std::int64_t most =
        std::max(kFewestRows, computeCapabilityOf(output.device()) > 0 ? kElementsOnGpu / output.size(1) : 0);
    const std::int64_t chunks = (output.size(0) + most - 1) / most;
    return inWholeTiles((output.size(0) + chunks - 1) / chunks);
}

}  // namespace

int rotationFor(std::int64_t width) {
    int group = kernels::kSpan;
    while (width % group != 0) group /= 4;
    return group;
}

bool EightBitMatrix::suits(at::IntArrayRef shape) {
    return shape[0] % kernels::kByteProductMultiple == 0 && shape[1] % kernels::kByteProductMultiple == 0;
}

EightBitMatrix EightBitMatrix::transposed() const {
    EightBitMatrix other{values.view(at::kChar).t().contiguous().view(values.scalar_type()), inputScales, outputScales,
                         outputGroup, inputGroup};
    if (values.scalar_type() != at::kChar) return other;
    // Gradients have outliers too, beside which int8 would round the rest of a row away. So they are rotated as well,
    // and the matrix with them, which rounds it a second time.
    other.inputGroup = rotationFor(values.size(0));
    other.outputScales = values.new_empty({values.size(1)}, at::kFloat);
    const Tensor turned = at::empty_like(other.values);
    kernels::run({.kernel = kernels::Kernel::Quantise,
                  .inputs = {other.values, std::exchange(other.inputScales, {})},
                  .outputs = {turned, other.outputScales.unsqueeze(1)},
                  .variant = other.inputGroup});
    other.values = turned;
    return other;
}

EightBitRows EightBitMatrix::quantise(const Tensor& rows) const {
    const std::int64_t count = rows.size(0);
    // What the spare rows hold reaches only their own results, which nothing reads.
    EightBitRows result{
        values.new_empty({computeCapabilityOf(rows.device()) > 0 ? inWholeTiles(count) : count, rows.size(1)}),
        values.new_empty({count, 1}, at::kFloat), inputGroup};
    kernels::run({.kernel = kernels::Kernel::Quantise,
                  .inputs = {rows, inputScales},
                  .outputs = {result.values.narrow(0, 0, count), result.scales},
                  .variant = inputGroup});
    return result;
}

void EightBitMatrix::multiply(const EightBitRows& input, const Tensor& addend, const Tensor& output) const {
    if (output.size(0) == 0) return;
    const std::int64_t stride = rowsAtOnce(output);
    for (std::int64_t first = 0; first < output.size(0); first += stride) {
        const auto chunk = [&](const Tensor& x) {
            return x.defined() && x.dim() == 2 ? x.slice(0, first, first + stride) : x;
        };
        const Tensor result = chunk(output);
        const Tensor product = kernels::byteProduct(chunk(input.values), values, output.scalar_type());
        kernels::run(
            {.kernel = kernels::Kernel::Rescale,
             .inputs = {product.narrow(0, 0, result.size(0)), chunk(input.scales), outputScales, chunk(addend)},
             .outputs = {result},
             .variant = outputGroup});
    }
}

}  // namespace danlu
