// Kernels run as one LibTorch operator, so that the meta device and the simulated accelerator take them as any other.

#include "nn/kernels/task.h"

#include <ATen/TensorIterator.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <numeric>
#include "nn/kernels/adamw8.h"

#include "nn/kernels/check.h"
#include "nn/kernels/cpu_team.h"
#include "nn/kernels/cuda_launch.h"
#include "nn/kernels/int8_product.h"

namespace danlu::kernels {
namespace {

/// Inputs and outputs are [samples, tokens, heads, width]. After the outputs come the sums, [samples, teams, width].
using Operator = void(std::int64_t kernel, at::TensorList inputs, at::TensorList outputs, std::int64_t rowsPerTeam,
                      double epsilon, std::int64_t variant);

Line firstLineOf(const Tensor& tensor) {
    if (!tensor.defined()) return {};
    // In the order of Element, after Absent.
    constexpr std::array kTypes{at::kFloat, at::kBFloat16, at::kHalf, at::kFloat8_e4m3fn,
                                at::kChar,  at::kInt,      at::kByte};
    const auto* found = std::ranges::find(kTypes, tensor.scalar_type());
    TORCH_CHECK(found != kTypes.end(), "The fused kernels take no ", tensor.scalar_type());
    return {static_cast<char*>(tensor.data_ptr()), static_cast<Element>(1 + (found - kTypes.begin()))};
}

/// These have scales or packed rows among their operands, so their first output gives the shape.
bool servesQuantisation(Kernel kernel) {
    return kernel >= Kernel::Widen;
}

bool turnsHalves(Kernel kernel, int variant) {
    return (kernel == Kernel::RmsNorm || kernel == Kernel::RmsNormBackward) && variant > 1;
}

Operand operandOf(const Tensor& tensor) {
    if (!tensor.defined()) return {};
    const auto bytes = [&](int dim) { return tensor.size(dim) == 1 ? 0 : tensor.stride(dim) * tensor.element_size(); };
    return {firstLineOf(tensor), bytes(0), bytes(1), bytes(2)};
}

void launchWith(const Launch& launch, std::int64_t kernel, at::TensorList inputs, at::TensorList outputs,
                std::int64_t rowsPerTeam, double epsilon, std::int64_t variant) {
    const bool hasScales = servesQuantisation(static_cast<Kernel>(kernel));
    const Tensor& first = hasScales ? outputs.front() : inputs.front();
    if (first.numel() == 0) return;
    Call call{.kernel = static_cast<Kernel>(kernel),
              .rowsPerSample = static_cast<int>(first.size(1) * first.size(2)),
              .heads = static_cast<int>(first.size(2)),
              .rowsPerTeam = static_cast<int>(rowsPerTeam),
              .width = static_cast<int>(first.size(3)),
              .period = static_cast<int>(first.size(3)),
              .epsilon = static_cast<float>(epsilon),
              .variant = static_cast<int>(variant)};
    call.teamsPerSample = (call.rowsPerSample + call.rowsPerTeam - 1) / call.rowsPerTeam;
    for (int i = 0; i < kMostInputs; ++i) {
        call.inputs[i] = operandOf(inputs[i]);
        if (inputs[i].defined() && !hasScales) call.period = std::min(call.period, static_cast<int>(inputs[i].size(3)));
    }
    if (turnsHalves(call.kernel, call.variant)) call.period = std::gcd(call.variant, call.width);
    for (int i = 0; i < kMostOutputs; ++i) call.outputs[i] = operandOf(outputs[i]);
    for (int i = 0; i < kMostSums; ++i) call.sums[i] = firstLineOf(outputs[kMostOutputs + i]);
    launch(call, first.size(0) * call.teamsPerSample);
}

void onAnyDevice(std::int64_t kernel, at::TensorList inputs, at::TensorList outputs, std::int64_t rowsPerTeam,
                 double epsilon, std::int64_t variant) {
    static const Launch onCpu = cpuLaunches().front();
    const at::Device device = inputs.front().device();
    if (device.is_meta()) return;
    const Launch onCuda = [device](const Call& call, long long teams) { launchOnCuda(call, teams, device); };
    launchWith(device.is_cuda() ? onCuda : onCpu, kernel, inputs, outputs, rowsPerTeam, epsilon, variant);
}

TORCH_LIBRARY(danlu, library) {
    using enum c10::DispatchKey;
    library.def(
        "fused(int kernel, Tensor[] inputs, Tensor(a!)[] outputs, int rows_per_team, float epsilon, int variant) -> "
        "()");
    for (const c10::DispatchKey key : {CPU, CUDA, Meta}) library.impl("fused", torch::dispatch(key, &onAnyDevice));
    library.impl("fused", torch::dispatch(Autograd, torch::CppFunction::makeFallthrough()));
}

/// Calls `work` for ranges of `count` items, on LibTorch's threads.
void shareOut(std::int64_t count, std::int64_t elementsEach,
              const std::function<void(std::int64_t first, std::int64_t end)>& work) {
    constexpr std::int64_t kFewestElementsPerThread = 32768;
    const std::int64_t grain = kFewestElementsPerThread / elementsEach + 1;
    if (count <= grain) return work(0, count);
    // The threads share out a byte for each item. at::parallel_for would need a second OpenMP runtime.
    std::vector<char> places(count);
    const Tensor tensor = at::from_blob(places.data(), {count}, at::kByte);
    const auto loop = [&](char** data, const std::int64_t* /*strides*/, std::int64_t length, std::int64_t /*rows*/) {
        work(data[0] - places.data(), data[0] - places.data() + length);
    };
    at::TensorIteratorConfig().check_all_same_dtype(false).add_output(tensor).resize_outputs(false).build().for_each(
        at::TensorIteratorBase::loop2d_t(loop), grain);
}

template <int Width>
void launchOnCpu(const Call& call, long long teams) {
    shareOut(teams, std::int64_t{call.rowsPerTeam} * call.width,
             std::bind_front(runTeamsOnCpu<Width>, std::cref(call)));
}

bool hasAvx512() {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

bool hasAvx2() {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

/// Four dimensions, for an operand that broadcasts to `first`. Only with `mayBeNarrow` can its rows be narrower.
Tensor asRows(const Tensor& operand, const Tensor& first, bool mayBeNarrow = false) {
    if (!operand.defined()) return operand;
    TORCH_CHECK(operand.device() == first.device(), "A fused kernel's operands are on different devices");
    TORCH_CHECK(operand.size(-1) == first.size(-1) || mayBeNarrow, operand.sizes(), " does not fit rows of ",
                first.sizes());
    Shape shape = first.sizes().vec();
    shape.back() = operand.size(-1);
    Tensor rows = (operand.stride(-1) == 1 || operand.size(-1) == 1 ? operand : operand.contiguous()).expand(shape);
    while (rows.dim() < 3) rows = rows.unsqueeze(0);
    return rows.dim() == 3 ? rows.unsqueeze(2) : rows;
}

Sums runThrough(const Task& task, const std::function<Operator>& call) {
    const bool hasScales = servesQuantisation(task.kernel);
    const Tensor& first = hasScales ? task.outputs.front() : task.inputs.front();
    TORCH_CHECK(first.dim() <= 4, "The fused kernels take at most four dimensions");
    // RoPE's turns repeat along a row.
    const int narrow = task.kernel == Kernel::RmsNorm ? 2 : task.kernel == Kernel::RmsNormBackward ? 3 : -1;
    if (narrow >= 0 && task.inputs[narrow].defined()) {
        const std::int64_t turned = task.inputs[narrow].size(-1);
        TORCH_CHECK(task.variant > 1 ? turned == std::int64_t{2} * task.variant && turned <= first.size(-1)
                                     : first.size(-1) % turned == 0);
    }
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    inputs.reserve(kMostInputs);
    for (int i = 0; i < kMostInputs; ++i) inputs.push_back(asRows(task.inputs[i], first, hasScales || i == narrow));
    for (const Tensor& output : task.outputs) {
        TORCH_CHECK(!output.defined() || ((hasScales || output.sizes() == first.sizes()) && output.stride(-1) == 1));
        outputs.push_back(asRows(output, first, hasScales));
    }

    // A GPU wants many teams, each with enough to do; but each has a row in every sum.
    const at::IntArrayRef shape = (hasScales ? outputs : inputs).front().sizes();
    std::int64_t rowsPerTeam = shape[3] >= 1024 ? 1 : 8;
    bool sumsByRow = false;
    for (const Tensor& parameter : task.parameters) {
        if (!parameter.defined()) continue;
        const Tensor rows = asRows(parameter, first);
        sumsByRow |= (shape[1] > 1 && rows.stride(1) != 0) || (shape[2] > 1 && rows.stride(2) != 0);
        rowsPerTeam = sumsByRow ? 1 : 16;
    }
    const Shape sumShape{shape[0], (shape[1] * shape[2] + rowsPerTeam - 1) / rowsPerTeam, shape[3]};
    for (const Tensor& parameter : task.parameters) {
        outputs.push_back(parameter.defined() ? at::empty(sumShape, first.options().dtype(at::kFloat)) : Tensor());
    }
    call(static_cast<std::int64_t>(task.kernel), inputs, outputs, rowsPerTeam, task.epsilon, task.variant);

    Shape bySample(first.dim(), 1);
    bySample.front() = shape[0];
    bySample.back() = shape[3];
    Sums sums;
    for (int i = 0; i < kMostSums; ++i) {
        const Tensor& byTeam = outputs[kMostOutputs + i];
        if (!byTeam.defined()) continue;
        sums[i] = (sumsByRow ? byTeam.view(first.sizes()) : byTeam.sum(1).view(bySample))
                      .sum_to_size(task.parameters[i].sizes());
    }
    return sums;
}

}  // namespace

std::vector<Launch> cpuLaunches() {
    std::vector<Launch> launches;
    if (hasAvx512()) launches.emplace_back(launchOnCpu<16>);
    if (hasAvx2()) launches.emplace_back(launchOnCpu<8>);
    launches.emplace_back(launchOnCpu<4>);
    return launches;
}

void runOnCpu(const AdamW8& update, std::int64_t blocks) {
    const auto widest = hasAvx512() ? updateBlocks<16> : hasAvx2() ? updateBlocks<8> : updateBlocks<4>;
    shareOut(blocks, AdamW8::kBlock, std::bind_front(widest, std::cref(update)));
}

void runOnCpu(const Int8Product& product, int lanes) {
    if (lanes == 0) lanes = hasAvx512() ? 16 : hasAvx2() ? 8 : 4;
    const auto multiply = lanes == 16 ? multiplyTiles<16> : lanes == 8 ? multiplyTiles<8> : multiplyTiles<4>;
    const std::int64_t tiles =
        ((product.rows - 1) / Int8Product::kTileRows + 1) * ((product.columns - 1) / Int8Product::kTileColumns + 1);
    shareOut(tiles, Int8Product::kTileRows * Int8Product::kTileColumns, std::bind_front(multiply, std::cref(product)));
}

Sums runFused(const Task& task) {
    static const auto kOperator = c10::Dispatcher::singleton().findSchemaOrThrow("danlu::fused", "").typed<Operator>();
    return runThrough(task, [](auto... arguments) { kOperator.call(arguments...); });
}

Sums runFused(const Task& task, const Launch& launch) {
    return runThrough(task, [&](auto... arguments) { launchWith(launch, arguments...); });
}

Sums run(const Task& task) {
    return isTrusted(task.kernel, task.inputs.front().device()) ? runFused(task) : runReference(task);
}

Sums runBySegment(const Task& task, at::IntArrayRef segments) {
    if (segments.size() <= 1) return run(task);
    const std::int64_t tokens = task.inputs.front().size(1);
    std::array<std::vector<Tensor>, kMostSums> parts;
    std::int64_t start = 0;
    for (std::int64_t index = 0; const std::int64_t length : segments) {
        const auto narrow = [&](Tensor& operand) {
            if (!operand.defined()) return;
            operand = operand.size(1) == tokens ? operand.narrow(1, start, length) : operand.narrow(1, index, 1);
        };
        Task own = task;
        std::ranges::for_each(own.inputs, narrow);
        std::ranges::for_each(own.outputs, narrow);
        std::ranges::for_each(own.parameters, narrow);
        const Sums found = run(own);
        for (int i = 0; i < kMostSums; ++i) parts[i].push_back(found[i]);
        start += length;
        ++index;
    }
    Sums sums;
    for (int i = 0; i < kMostSums; ++i) {
        if (task.parameters[i].defined()) sums[i] = at::cat(parts[i], 1);
    }
    return sums;
}

}  // namespace danlu::kernels
