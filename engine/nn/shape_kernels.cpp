#include "nn/shape_kernels.h"

#include <ATen/ExpandUtils.h>
#include <ATen/WrapDimUtils.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/ConvUtils.h>
#include <torch/library.h>

#include <mutex>

#include "nn/device.h"

namespace danlu {
namespace {

using Arguments = c10::ArrayRef<c10::IValue>;
using Results = std::vector<Tensor>;
/// The arguments are in the order of the operation's schema.
using Rule = Results (*)(Arguments arguments);

thread_local double convolutionFlops = 0;

Tensor emptyLike(const c10::IValue& value) {
    return value.isTensor() && value.toTensor().defined() ? at::empty_like(value.toTensor()) : Tensor();
}

Results likeFirst(Arguments arguments) {
    return {emptyLike(arguments[0])};
}

Results scalarLikeFirst(Arguments arguments) {
    return {arguments[0].toTensor().new_empty({})};
}

Results convolution(Arguments arguments) {
    const Tensor& input = arguments[0].toTensor();
    const at::IntArrayRef kernel = arguments[1].toTensor().sizes();
    const Shape stride = arguments[3].toIntVector();
    const Shape padding = arguments[4].toIntVector();
    const Shape dilation = arguments[5].toIntVector();
    const bool transposed = arguments[6].toBool();
    const Tensor output = input.new_empty(
        transposed ? at::native::conv_input_size(input.sizes(), kernel, padding, arguments[7].toIntVector(), stride,
                                                 dilation, arguments[8].toInt())
                   : at::native::conv_output_size(input.sizes(), kernel, padding, stride, dilation));
    convolutionFlops += 2 * static_cast<double>((transposed ? input : output).numel()) *
                        static_cast<double>(c10::multiply_integers(kernel.slice(1)));
    // Tensor cores need the channels last, so cuDNN transposes the input and the output in a workspace.
    if (computeCapabilityOf(input.device()) >= 70) std::ignore = input.new_empty({input.numel() + output.numel()});
    return {output};
}

Results convolutionBackward(Arguments arguments) {
    const Tensor& gradient = arguments[0].toTensor();
    const c10::List<bool> wanted = arguments.back().toBoolList();
    return {wanted[0] ? emptyLike(arguments[1]) : Tensor(), wanted[1] ? emptyLike(arguments[2]) : Tensor(),
            wanted[2] ? gradient.new_empty({gradient.size(1)}) : Tensor()};
}

/// The output, then the mean and the inverse deviation.
Results normalised(const Tensor& input, const Shape& statistics) {
    return {input.new_empty(input.sizes()), input.new_empty(statistics, at::kFloat),
            input.new_empty(statistics, at::kFloat)};
}

Results layerNorm(Arguments arguments) {
    Shape statistics = arguments[0].toTensor().sizes().vec();
    std::fill(statistics.end() - std::ssize(arguments[1].toIntVector()), statistics.end(), 1);
    return normalised(arguments[0].toTensor(), statistics);
}

Results groupNorm(Arguments arguments) {
    return normalised(arguments[0].toTensor(), {arguments[3].toInt(), arguments[6].toInt()});
}

template <int kWeight>
Results normBackward(Arguments arguments) {
    const c10::List<bool> wanted = arguments.back().toBoolList();
    return {wanted[0] ? emptyLike(arguments[1]) : Tensor(), wanted[1] ? emptyLike(arguments[kWeight]) : Tensor(),
            wanted[2] ? emptyLike(arguments[kWeight]) : Tensor()};
}

Results fusedAttention(Arguments arguments) {
    const Tensor& query = arguments[0].toTensor();
    return {at::empty_like(query), query.new_empty(query.sizes().slice(0, query.dim() - 1), at::kFloat)};
}

Results fusedAttentionBackward(Arguments arguments) {
    return {emptyLike(arguments[1]), emptyLike(arguments[2]), emptyLike(arguments[3])};
}

Results indexSelect(Arguments arguments) {
    const Tensor& source = arguments[0].toTensor();
    Shape shape = source.sizes().vec();
    shape[at::maybe_wrap_dim(arguments[1].toInt(), source.dim())] = arguments[2].toTensor().numel();
    return {source.new_empty(shape)};
}

Results embeddingBackward(Arguments arguments) {
    const Tensor& gradient = arguments[0].toTensor();
    return {gradient.new_empty({arguments[2].toInt(), gradient.size(-1)})};
}

const std::map<std::string, Rule>& rules() {
    static const std::map<std::string, Rule> table{
        {"aten::convolution_overrideable", convolution},
        {"aten::convolution_backward_overrideable", convolutionBackward},
        {"aten::native_layer_norm", layerNorm},
        {"aten::native_layer_norm_backward", normBackward<5>},
        {"aten::native_group_norm", groupNorm},
        {"aten::native_group_norm_backward", normBackward<4>},
        {"aten::_scaled_dot_product_flash_attention_for_cpu", fusedAttention},
        {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", fusedAttentionBackward},
        {"aten::index_select", indexSelect},
        {"aten::embedding_dense_backward", embeddingBackward},
        // LibTorch would spell it out in four temporaries, which no GPU makes.
        {"aten::mish_backward", likeFirst},
        {"aten::flip", likeFirst},
        {"aten::roll", likeFirst},
        {"aten::max", scalarLikeFirst},
        {"aten::min", scalarLikeFirst},
        {"aten::dot", scalarLikeFirst}};
    return table;
}

void applyRule(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
    const std::size_t count = operation.schema().arguments().size();
    const Results results = rules().at(operation.schema().name())(torch::jit::last(*stack, count));
    torch::jit::drop(*stack, count);
    stack->insert(stack->end(), results.begin(), results.end());
}

void applyElementwise(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
    const c10::FunctionSchema& schema = operation.schema();
    const Arguments arguments = torch::jit::last(*stack, schema.arguments().size());
    Shape shape;
    at::ScalarType type = at::kBool;
    Tensor result;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        if (!arguments[index].isTensor()) continue;
        const Tensor& tensor = arguments[index].toTensor();
        if (schema.is_mutable({c10::SchemaArgType::input, index})) result = tensor;
        if (schema.arguments()[index].is_out() || !tensor.defined()) continue;
        shape = at::infer_size(shape, tensor.sizes());
        if (tensor.dim() > 0 || type == at::kBool) type = at::promote_types(type, tensor.scalar_type());
    }
    if (schema.name().starts_with("aten::is")) type = at::kBool;
    if (!result.defined()) result = at::empty(shape, at::dtype(type).device(at::kMeta));
    if (result.sizes() != at::IntArrayRef(shape)) result.resize_(shape);
    torch::jit::drop(*stack, arguments.size());
    stack->emplace_back(std::move(result));
}

bool isElementwiseWithoutKernel(const c10::OperatorHandle& operation) {
    using enum c10::DispatchKey;
    if (!operation.hasSchema() || operation.schema().returns().size() != 1) return false;
    const std::string& name = operation.schema().name();
    const bool elementwise =
        operation.hasTag(at::Tag::pointwise) || name == "aten::masked_fill_" || name == "aten::where";
    return elementwise && operation.hasKernelForDispatchKey(CPU) &&
           std::ranges::none_of(std::array{Meta, CompositeExplicitAutograd, CompositeExplicitAutogradNonFunctional},
                                [&](c10::DispatchKey key) { return operation.hasKernelForDispatchKey(key); });
}

/// LibTorch would choose the unfused form, whose scores no GPU ever holds.
void attendFused(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
    const Arguments arguments = torch::jit::last(*stack, operation.schema().arguments().size());
    Tensor mixed = std::get<0>(at::_scaled_dot_product_flash_attention_for_cpu(
        arguments[0].toTensor(), arguments[1].toTensor(), arguments[2].toTensor()));
    torch::jit::drop(*stack, arguments.size());
    stack->emplace_back(std::move(mixed));
}

void install() {
    using torch::CppFunction;
    // Never destroyed, which would take the kernels away under threads that still run.
    static auto* const library = new torch::Library(torch::Library::IMPL, "aten", std::nullopt, __FILE__, __LINE__);
    const auto add = [](const std::string& name, c10::DispatchKey key, CppFunction kernel) {
        library->impl(name.c_str(), torch::dispatch(key, std::move(kernel)));
    };
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
        const std::optional<c10::OperatorHandle> operation = dispatcher.findOp(name);
        if (!operation || !name.name.starts_with("aten::")) continue;
        if (name.overload_name.empty() && rules().contains(name.name)) {
            if (operation->hasKernelForDispatchKey(c10::DispatchKey::Meta)) continue;
            add(name.name, c10::DispatchKey::Meta, CppFunction::makeFromBoxedFunction<applyRule>());
        } else if (isElementwiseWithoutKernel(*operation)) {
            add(c10::toString(name), c10::DispatchKey::Meta, CppFunction::makeFromBoxedFunction<applyElementwise>());
        }
    }
    for (const c10::DispatchKey key : {c10::DispatchKey::Meta, c10::DispatchKey::AutogradMeta}) {
        add("scaled_dot_product_attention", key, CppFunction::makeFromBoxedFunction<attendFused>());
    }
}

}  // namespace

double imaginedConvolutionFlops() {
    return convolutionFlops;
}

void addImaginedConvolutionFlops(double flops) {
    convolutionFlops += flops;
}

void installShapeKernels() {
    static std::once_flag once;
    std::call_once(once, install);
}

}  // namespace danlu
