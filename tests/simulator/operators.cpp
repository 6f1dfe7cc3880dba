#include "operators.h"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/transformers/attention.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <algorithm>
#include <span>

#include "device_memory.h"
#include "host_call.h"
#include "pinned_memory.h"
#include "recording.h"
#include "simulator.h"

namespace danlu::test::simulator {
namespace {

using at::Tensor;
using Stack = torch::jit::Stack;

constexpr c10::DispatchKeySet kCpuKernels(c10::DispatchKey::CPU);
constexpr c10::DispatchKeySet kDeviceKeys(c10::DispatchKey::PrivateUse1);

/// On CUDA, the host needs a result before these can return.
constexpr auto kWaitingOperators = std::to_array<std::string_view>(
    {"aten::_local_scalar_dense", "aten::_unique2", "aten::bincount", "aten::equal", "aten::masked_select",
     "aten::nonzero", "aten::repeat_interleave", "aten::unique_consecutive"});
/// Like the pointwise operators, these take a scalar in a CPU tensor.
constexpr auto kScalarOperators = std::to_array<std::string_view>(
    {"aten::_index_put_impl_", "aten::fill_", "aten::index_fill_", "aten::masked_fill_", "aten::where"});

std::span<c10::IValue> topOf(Stack& stack, std::size_t count) {
    return std::span(stack).last(count);
}

/// Replaces each tensor in an argument or result.
void replaceTensors(c10::IValue& value, const std::function<Tensor(const Tensor&)>& replace) {
    if (value.isTensor()) {
        value = replace(value.toTensor());
    } else if (value.isTensorList() || value.isOptionalTensorList()) {
        const c10::impl::GenericList list = value.toList().copy();  // The original is the caller's.
        for (std::size_t i = 0; i < list.size(); ++i) {
            if (list.get(i).isTensor()) list.set(i, replace(list.get(i).toTensor()));
        }
        value = list;
    }
}

bool isWritten(const c10::Argument& parameter) {
    return parameter.alias_info() != nullptr && parameter.alias_info()->isWrite();
}

bool isIndexList(const c10::Argument& parameter) {
    return parameter.name() == "indices" && parameter.type()->kind() == c10::TypeKind::ListType;
}

bool mayStayOnHost(const c10::OperatorHandle& op, const c10::Argument& parameter, const Tensor& tensor) {
    if (!tensor.is_cpu() || isWritten(parameter)) return false;
    if (isIndexList(parameter)) return true;
    return tensor.dim() == 0 &&
           (op.hasTag(at::Tag::pointwise) || std::ranges::count(kScalarOperators, op.schema().name()) > 0 ||
            parameter.name() == "lr" || tensor.unsafeGetTensorImpl()->is_wrapped_number());
}

/// The current stream of the one device that all arguments must be on.
c10::Stream streamFor(const c10::OperatorHandle& op, std::span<c10::IValue> arguments) {
    std::optional<c10::Device> chosen;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const c10::Argument& parameter = op.schema().arguments()[i];
        TORCH_CHECK(parameter.name() != "generator", op.schema().name(),
                    " draws random numbers on the device, so its result would depend on the plan");
        const auto require = [&](c10::Device device) {
            if (device.is_privateuseone() && !device.has_index()) device = currentStream(device).device();
            TORCH_CHECK(device.is_privateuseone() && chosen.value_or(device) == device,
                        "Expected all tensors to be on the same device, but '", parameter.name(), "' of ",
                        op.schema().name(), " is on ", device);
            chosen = device;
        };
        if (arguments[i].isDevice()) require(arguments[i].toDevice());
        replaceTensors(arguments[i], [&](const Tensor& tensor) {
            if (tensor.defined() && !mayStayOnHost(op, parameter, tensor)) require(tensor.device());
            return tensor;
        });
    }
    return currentStream(chosen.value());
}

void computeOnHost(const c10::OperatorHandle& op, Stack* stack) {
    const c10::FunctionSchema& schema = op.schema();
    const std::span<c10::IValue> arguments = topOf(*stack, schema.arguments().size());
    const c10::Stream stream = streamFor(op, arguments);
    HostCall call(Streams::instance().enqueue(stream, schema.name()));
    bool waits = std::ranges::count(kWaitingOperators, schema.name()) > 0;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const c10::Argument& parameter = schema.arguments()[i];
        if (arguments[i].isDevice()) arguments[i] = c10::Device(c10::kCPU);
        replaceTensors(arguments[i], [&](const Tensor& tensor) {
            // CUDA uploads host indices with a blocking copy, and turns masks into indices with nonzero.
            waits |= isIndexList(parameter) && tensor.defined() && (tensor.is_cpu() || tensor.dtype() == at::kBool);
            return call.toHost(tensor, isWritten(parameter));
        });
    }
    if (waits) waitOnHost(stream);
    op.redispatchBoxed(kCpuKernels, stack);
    call.keepResizes();
    for (c10::IValue& result : topOf(*stack, schema.returns().size())) {
        replaceTensors(result, [&](const Tensor& tensor) { return call.toDevice(tensor); });
    }
}

void runOnHost(const c10::OperatorHandle& op, Stack* stack) {
    ++launchesOfThread();
    Recording* recording = Recording::current();
    if (recording == nullptr) return computeOnHost(op, stack);
    const std::span<c10::IValue> top = topOf(*stack, op.schema().arguments().size());
    const Stack arguments(top.begin(), top.end());
    computeOnHost(op, stack);
    recording->log([op](Stack& own) { computeOnHost(op, &own); }, arguments,
                   topOf(*stack, op.schema().returns().size()));
}

/// For CPU kernels that touch only a tensor's description and its storage's own allocator.
void runOnDescription(const c10::OperatorHandle& op, Stack* stack) {
    const c10::DeviceGuard guard(topOf(*stack, op.schema().arguments().size()).front().toTensor().device());
    op.redispatchBoxed(kCpuKernels, stack);
}

Tensor& copy(Tensor& to, const Tensor& from, bool nonBlocking) {
    if (to.numel() == 0) return to;
    ++launchesOfThread();
    const c10::Stream stream = currentStream(to.is_cpu() ? from.device() : to.device());
    const Work work = Streams::instance().enqueue(stream, "aten::copy_");
    HostCall call(work);
    const Tensor source = call.toHost(from, /*written=*/false);
    const Tensor target = call.toHost(to, /*written=*/true);
    const auto move = [&] { target.copy_(source); };
    if (!to.is_cpu() && !from.is_cpu()) {
        move();
        if (Recording* recording = Recording::current()) {
            recording->log([](Stack& both) { copy(both[0].toTensor(), both[1].toTensor(), /*nonBlocking=*/true); },
                           Stack{to, from}, {});
        }
        return to;
    }

    Recording::forbid("A copy from or to the host");
    const Tensor& host = to.is_cpu() ? to : from;
    const bool pinned = PinnedMemory::instance().holds(host.const_data_ptr());
    // CUDA converts the type on the host, in a pageable tensor between the two.
    const bool isPageable = !pinned || (to.dtype() != from.dtype() && !nonBlocking);
    if (isPageable) countPageableCopy();
    if (pinned) {
        PinnedMemory::instance().transfer(host, /*writes=*/to.is_cpu(), work, move);
    } else {
        move();
    }
    if (!nonBlocking || (!pinned && to.is_cpu())) {
        waitOnHost(stream);
    } else if (!pinned) {
        countHostWait(stream.device());  // CUDA may block here, but promises no order.
    }
    return to;
}

Tensor noted(Tensor fresh) {
    if (Recording* recording = Recording::current()) recording->noteAllocation(fresh);
    return fresh;
}

Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
             std::optional<at::Device> device, std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
    const c10::OptionalDeviceGuard guard(device);
    return noted(
        at::detail::empty_generic(sizes, &DeviceMemory::instance(), kDeviceKeys, c10::dtype_or_default(type), format));
}

Tensor emptyStrided(c10::IntArrayRef sizes, c10::IntArrayRef strides, std::optional<at::ScalarType> type,
                    std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                    std::optional<bool> /*pinned*/) {
    const c10::OptionalDeviceGuard guard(device);
    return noted(at::detail::empty_strided_generic(sizes, strides, &DeviceMemory::instance(), kDeviceKeys,
                                                   c10::dtype_or_default(type)));
}

void recordStream(Tensor& tensor, c10::Stream stream) {
    DeviceMemory::instance().recordStream(tensor.storage().data_ptr(), stream);
}

/// The CPU's choice. It looks only at shapes and types.
std::int64_t chooseAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const std::optional<Tensor>& mask, double dropout, bool causal,
                             std::optional<double> scale, bool grouped) {
    return at::_ops::_fused_sdp_choice::redispatch(kCpuKernels, query, key, value, mask, dropout, causal, scale,
                                                   grouped);
}

bool changesOnlyDescription(const c10::FunctionSchema& schema) {
    const std::vector<c10::Argument>& results = schema.returns();
    const bool isView = !results.empty() && results[0].alias_info() != nullptr && !isWritten(results[0]);
    return isView || schema.name() == "aten::resize_" || schema.name() == "aten::is_set_to" ||
           (schema.name() == "aten::set_" && !schema.overload_name().empty());
}

torch::Library& library(const char* nameSpace) {
    return *new torch::Library(torch::Library::IMPL, nameSpace, c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
}

}  // namespace

void registerOperators() {
    at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(&chooseAttention);
    library("_").fallback(torch::CppFunction::makeFromBoxedFunction<&runOnHost>());
    torch::Library& aten = library("aten");
    aten.impl("empty.memory_format", TORCH_FN(empty));
    aten.impl("empty_strided", TORCH_FN(emptyStrided));
    aten.impl("copy_", TORCH_FN(copy));
    aten.impl("record_stream", TORCH_FN(recordStream));

    // Composite kernels outrank a fallback, so each operator is claimed by name.
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
        const std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
        if (!op || !name.name.starts_with("aten::") || op->hasKernelForDispatchKey(c10::DispatchKey::PrivateUse1)) {
            continue;
        }
        const std::string fullName = c10::toString(name);
        // These are composite, but choose their kernel by the device's type.
        const bool isConvolution = fullName == "aten::convolution" || fullName == "aten::convolution_backward";
        if (!isConvolution && !op->hasKernelForDispatchKey(c10::DispatchKey::CPU)) continue;
        aten.impl(fullName.c_str(), changesOnlyDescription(op->schema())
                                        ? torch::CppFunction::makeFromBoxedFunction<&runOnDescription>()
                                        : torch::CppFunction::makeFromBoxedFunction<&runOnHost>());
    }
}

}  // namespace danlu::test::simulator
