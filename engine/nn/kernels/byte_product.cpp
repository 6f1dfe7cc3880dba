// The product is an operator of its own, since LibTorch's two have no kernels for the meta device.

#include "nn/kernels/byte_product.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "nn/device.h"
#include "nn/kernels/check.h"
#include "nn/kernels/int8_product.h"

namespace danlu::kernels {
namespace {

constexpr int kFirstWithInt8 = 75;
constexpr int kFirstWithAnyInt8Width = 80;
constexpr int kFirstWithFp8 = 89;

void multiplyBytes(const Tensor& left, const Tensor& right, const Tensor& one, const Tensor& result) {
    if (left.is_meta() || result.numel() == 0) return;
    Tensor output = result;
    if (left.scalar_type() != at::kChar) {
        // Scales by row would need other kernels on each generation of cards, so they are applied afterwards.
        at::_scaled_mm_out(output, left, right.t(), one, one, {}, {}, result.scalar_type());
    } else if (!left.is_cpu() || (__builtin_cpu_supports("avx512vnni") && at::hasMKLDNN() && right.is_contiguous())) {
        at::_int_mm_out(output, left, right.t());
    } else {
        runOnCpu(Int8Product{left.const_data_ptr<std::int8_t>(), right.const_data_ptr<std::int8_t>(),
                             result.mutable_data_ptr<std::int32_t>(), left.size(0), right.size(0), left.size(1),
                             left.stride(0), right.stride(0)});
    }
}

TORCH_LIBRARY_FRAGMENT(danlu, library) {
    using enum c10::DispatchKey;
    library.def("byte_product(Tensor left, Tensor right, Tensor one, Tensor(a!) result) -> ()");
    for (const c10::DispatchKey key : {CPU, CUDA, Meta})
        library.impl("byte_product", torch::dispatch(key, &multiplyBytes));
    library.impl("byte_product", torch::dispatch(Autograd, torch::CppFunction::makeFallthrough()));
}

}  // namespace

bool hasProductsOf(at::ScalarType type, at::Device device, std::int64_t outputs) {
    const int capability = computeCapabilityOf(device);
    if (type != at::kChar) return capability >= kFirstWithFp8;
    return capability == 0 || capability >= kFirstWithAnyInt8Width ||
           (capability >= kFirstWithInt8 && outputs % 32 == 0);
}

Tensor nativeByteProduct(const Tensor& left, const Tensor& right, at::ScalarType wanted) {
    static const auto kOperator =
        c10::Dispatcher::singleton().findSchemaOrThrow("danlu::byte_product", "").typed<decltype(multiplyBytes)>();
    TORCH_CHECK(left.stride(1) == 1 && right.stride(1) == 1 && left.size(1) == right.size(1));
    TORCH_CHECK(right.size(0) % kByteProductMultiple == 0 && right.size(1) % kByteProductMultiple == 0);
    const bool isInt8 = left.scalar_type() == at::kChar;
    // Unscaled sums would pass fp16's range.
    const at::ScalarType type = isInt8 ? at::kInt : wanted == at::kBFloat16 ? wanted : at::kFloat;
    Tensor result = left.new_empty({left.size(0), right.size(0)}, type);
    kOperator.call(left, right, isInt8 ? Tensor() : left.new_ones({}, at::kFloat), result);
    return result;
}

Tensor byteProduct(const Tensor& left, const Tensor& right, at::ScalarType wanted) {
    const at::ScalarType type = left.scalar_type();
    if (hasProductsOf(type, left.device(), right.size(0)) && trustsProductsOf(type, left.device()))
        return nativeByteProduct(left, right, wanted);
    // Every int8 and fp8 number is exact in bf16.
    const at::ScalarType wide = wanted == at::kBFloat16 ? wanted : at::kFloat;
    return left.to(wide).mm(right.to(wide).t());
}

}  // namespace danlu::kernels
