#include "operation_log.h"

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <ctime>
#include <span>

namespace danlu {
namespace {

/// LibTorch reserves it for an outside library, and places it just above Python's dispatch modes.
constexpr c10::DispatchKey kLoggingKey = c10::DispatchKey::Fake;

thread_local Json loggedOperations;

double threadSeconds() {
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

/// What is broadcast counts once.
std::int64_t distinctBytes(const c10::IValue& value) {
    std::int64_t bytes = 0;
    if (value.isList()) {
        for (const c10::IValue& each : value.toListRef()) bytes += distinctBytes(each);
    } else if (value.isTensor() && value.toTensor().defined()) {
        const at::Tensor& tensor = value.toTensor();
        bytes = tensor.element_size();
        for (int dim = 0; dim < tensor.dim(); ++dim) bytes *= tensor.stride(dim) == 0 ? 1 : tensor.size(dim);
    }
    return bytes;
}

void logAndRun(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard unlogged(kLoggingKey);
    const c10::FunctionSchema& schema = operation.schema();
    Json arguments = Json::object();
    auto value = stack->end() - std::ssize(schema.arguments());
    for (const c10::Argument& argument : schema.arguments()) {
        Json& entry = arguments[argument.name()];
        entry = {{"bytes", distinctBytes(*value)},
                 {"written", argument.alias_info() != nullptr && argument.alias_info()->isWrite()}};
        if (value->isTensor() && value->toTensor().defined()) entry["shape"] = value->toTensor().sizes().vec();
        if (value->isScalar()) entry["value"] = value->toScalar().toDouble();
        ++value;
    }
    const double start = threadSeconds();
    operation.callBoxed(stack);
    const double seconds = threadSeconds() - start;
    std::int64_t newBytes = 0;
    value = stack->end() - std::ssize(schema.returns());
    for (const c10::Argument& result : schema.returns()) {
        if (result.alias_info() == nullptr) newBytes += distinctBytes(*value);
        ++value;
    }
    loggedOperations.push_back(
        {{"name", schema.name()}, {"arguments", arguments}, {"new_bytes", newBytes}, {"seconds", seconds}});
}

}  // namespace

Json logOperations(const std::function<void()>& work) {
    torch::Library library(torch::Library::IMPL, "_", kLoggingKey, __FILE__, __LINE__);
    library.fallback(torch::CppFunction::makeFromBoxedFunction<logAndRun>());
    const c10::impl::IncludeDispatchKeyGuard logged(kLoggingKey);
    work();
    return std::exchange(loggedOperations, {});
}

}  // namespace danlu
