#include "nn/kernels/check.h"

#include <bitset>
#include <mutex>

#include "nn/random.h"

namespace danlu::kernels {
namespace {

struct Signature {
    const char* name;
    /// A letter for each: rows, a parameter or turns. Small letters may be absent.
    std::string_view inputs;
    int outputs;
    int sums;
};

constexpr std::array<Signature, kKernelCount> kSignatures{{{"layer_norm", "RPP", 1, 0},
                                                           {"layer_norm_backward", "RRPr", 1, 2},
                                                           {"rms_norm", "RPt", 1, 0},
                                                           {"rms_norm_backward", "RRPt", 1, 1},
                                                           {"gated_sum", "RRP", 1, 0},
                                                           {"gated_sum_backward", "RPr", 1, 1},
                                                           {"bias_gelu", "Rp", 1, 0},
                                                           {"bias_gelu_backward", "RRp", 2, 1},
                                                           {"swiglu", "RR", 1, 0},
                                                           {"swiglu_backward", "RRR", 2, 0},
                                                           {"widen", "", 1, 0}}};

/// The kernels that passed; empty before the check.
using Verdict = std::optional<std::bitset<kKernelCount>>;

std::mutex verdictsMutex;
std::unordered_map<at::Device, Verdict> verdicts;

Verdict verdictOn(at::Device device) {
    const std::scoped_lock lock(verdictsMutex);
    if (const auto found = verdicts.find(device); found != verdicts.end()) return found->second;
    return device.is_cuda() ? Verdict() : std::bitset<kKernelCount>().set();
}

Task wideningOf(const Trial& trial, at::Device device) {
    const Tensor values = (Random(0).normal(trial.shape) * 40).to(at::kFloat8_e4m3fn).to(device);
    const Tensor scales = Random(1).normal({trial.shape[0], trial.shape[1], trial.shape[2], 1}).to(device);
    return {Kernel::Widen, {values, scales}, {at::empty_like(values, trial.type)}};
}

Task taskOf(const Trial& trial, at::Device device) {
    if (trial.kernel == Kernel::Widen) return wideningOf(trial, device);
    const Signature& signature = kSignatures.at(static_cast<int>(trial.kernel));
    const Shape parameterShape{trial.shape[0], 1, 1, trial.shape[3]};
    Task task{.kernel = trial.kernel, .epsilon = 1e-6};
    const bool inPlace = trial.sharesMemory && signature.inputs.ends_with('p');
    for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
        const char letter = signature.inputs[i];
        if (std::islower(letter) != 0 && !trial.complete) continue;
        const bool isRows = std::toupper(letter) == 'R';
        const Shape shape = isRows          ? trial.shape
                            : letter == 't' ? Shape{1, trial.shape[1], 1, trial.period}
                                            : parameterShape;
        Tensor& input = task.inputs.at(i);
        input = (Random(i).normal(shape) * 2 + 0.5).to(isRows || inPlace ? trial.type : at::kFloat).to(device);
        if (isRows && trial.sharesMemory && !inPlace) input = at::cat({-input, input}, 2).slice(2, shape[2]);
    }
    for (int i = 0; i < signature.outputs; ++i)
        task.outputs.at(i) = inPlace ? task.inputs.at(i) : outputLike(task.inputs.front());
    for (int i = 0; trial.complete && i < signature.sums; ++i) {
        task.parameters.at(i) = at::empty(parameterShape, at::dtype(at::kFloat).device(device));
    }
    return task;
}

double scaledError(const Tensor& found, const Tensor& expected) {
    if (!expected.defined()) return 0;
    // Two roundings of a 16-bit result may fall on either side.
    const at::ScalarType type = expected.scalar_type();
    const double step = type == at::kFloat ? 1e-4 : type == at::kHalf ? 0x1p-9 : 0x1p-6;
    const Tensor size = expected.to(at::kFloat).abs();
    const Tensor error = (found.cpu().to(at::kFloat) - expected).abs() / (size * step + size.mean() * 1e-4);
    return error.nan_to_num(std::numeric_limits<float>::max()).max().item<double>();
}

/// Empty if the kernel is sound.
std::string faultOf(Kernel kernel, at::Device device) try {
    for (const at::ScalarType type : {at::kFloat, at::kBFloat16, at::kHalf}) {
        // Rows as the models have them, rows wider than a block that nothing divides, narrow ones, and shared ones.
        for (const Trial& trial :
             {Trial{kernel, type, {2, 19, 1, 384}, 128}, Trial{kernel, type, {1, 3, 1, 2118}, 706},
              Trial{kernel, type, {1, 5, 3, 72}, 72, false}, Trial{kernel, type, {2, 7, 1, 256}, 128, true, true}}) {
            const double error = errorOf(trial, device, [](const Task& task) { return runFused(task); });
            if (error > 1) return c10::str(type, ": ", error, " times the allowed error");
        }
    }
    return {};
} catch (const c10::Error& error) {
    return error.what_without_backtrace();
}

}  // namespace

double errorOf(const Trial& trial, at::Device device, const std::function<Sums(const Task&)>& candidate) {
    const Task expected = taskOf(trial, at::kCPU);
    const Sums expectedSums = runReference(expected);
    const Task found = taskOf(trial, device);
    const Sums foundSums = candidate(found);
    double error = 0;
    for (int i = 0; i < kMostOutputs; ++i) error = std::max(error, scaledError(found.outputs[i], expected.outputs[i]));
    for (int i = 0; i < kMostSums; ++i) error = std::max(error, scaledError(foundSums[i], expectedSums[i]));
    return error;
}

std::optional<Message> checkKernels(at::Device device) {
    std::bitset<kKernelCount> passed;
    std::vector<std::string> failed;
    std::string detail;
    for (int kernel = 0; kernel < kKernelCount; ++kernel) {
        const std::string fault = faultOf(static_cast<Kernel>(kernel), device);
        passed[kernel] = fault.empty();
        if (fault.empty()) continue;
        failed.emplace_back(kSignatures.at(kernel).name);
        detail = fault;
    }
    const std::scoped_lock lock(verdictsMutex);
    verdicts[device] = passed;
    if (failed.empty()) return std::nullopt;
    return Message{"kernels_replaced", {{"device", device.str()}, {"kernels", failed}, {"detail", detail}}};
}

bool awaitsCheck(at::Device device) {
    return !verdictOn(device);
}

void distrust(at::Device device) {
    const std::scoped_lock lock(verdictsMutex);
    verdicts[device].reset();
}

bool isTrusted(Kernel kernel, at::Device device) {
    const Verdict verdict = verdictOn(device);
    return verdict && verdict->test(static_cast<int>(kernel));
}

}  // namespace danlu::kernels
