#include "nn/kernels/check.h"

#include <c10/core/DeviceGuard.h>

#include <bitset>
#include <future>
#include <mutex>

#include "nn/kernels/byte_product.h"
#include "nn/random.h"
#include "weights/gguf/gguf.h"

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
                                                           {"rms_norm", "RPtr", 1, 0},
                                                           {"rms_norm_backward", "RRPtr", 1, 2},
                                                           {"gated_sum", "RRP", 1, 0},
                                                           {"gated_sum_backward", "RPr", 1, 1},
                                                           {"bias_gelu", "Rp", 1, 0},
                                                           {"bias_gelu_backward", "RRp", 2, 1},
                                                           {"swiglu", "RR", 1, 0},
                                                           {"swiglu_backward", "RRR", 2, 0},
                                                           {"widen", "", 1, 0},
                                                           {"quantise", "", 2, 0},
                                                           {"rescale", "", 1, 0},
                                                           {"widen_nf4", "", 1, 0},
                                                           {"widen_gguf", "", 1, 0}}};

constexpr std::array kProductTypes{std::pair(at::kChar, "int8_product"), std::pair(at::kFloat8_e4m3fn, "fp8_product")};
/// Five sizes of group, from 1 to kSpan.
constexpr int kRotations = 5;

/// The kernels, and then the products.
using Passed = std::bitset<kKernelCount + kProductTypes.size()>;

/// The kernels that passed; empty before the check.
using Verdict = std::optional<Passed>;

std::mutex verdictsMutex;
std::unordered_map<at::Device, Verdict> verdicts;

Verdict verdictOn(at::Device device) {
    const std::scoped_lock lock(verdictsMutex);
    if (const auto found = verdicts.find(device); found != verdicts.end()) return found->second;
    return device.is_cuda() ? Verdict() : Passed().set();
}

Task wideningOf(const Trial& trial, at::Device device) {
    const Tensor values = (Random(0).normal(trial.shape) * 40).to(at::kFloat8_e4m3fn).to(device);
    const Tensor scales = Random(1).normal({trial.shape[0], trial.shape[1], trial.shape[2], 1}).to(device);
    return {Kernel::Widen, {values, scales}, {at::empty_like(values, trial.type)}};
}

Shape withWidth(Shape shape, std::int64_t width) {
    shape.back() = width;
    return shape;
}

/// The trial's rows, lengthened to whole groups.
Shape inGroups(const Trial& trial, int group) {
    return withWidth(trial.shape, (trial.shape.back() + group - 1) / group * group);
}

Tensor randomIntegers(const Shape& shape, double bound, at::ScalarType type) {
    return Random(0).uniform(shape, bound).to(at::kInt).to(type);
}

/// Its last two forms are to fp8, and from a matrix that is int8 already.
Task quantisingOf(const Trial& trial, at::Device device) {
    const int group = trial.form == kRotations ? 1 : 1 << (2 * std::min(trial.form, kRotations - 1));
    const Shape shape = inGroups(trial, group);
    const Tensor x =
        trial.form > kRotations ? randomIntegers(shape, 127, at::kChar) : Random(0).normal(shape).pow(3).to(trial.type);
    const Tensor factors = trial.complete ? Random(1).normal({shape.back()}).to(device) : Tensor();
    const Tensor values =
        at::empty(shape, at::dtype(trial.form == kRotations ? at::kFloat8_e4m3fn : at::kChar).device(device));
    return {.kernel = Kernel::Quantise,
            .inputs = {x.to(device), factors},
            .outputs = {values, values.new_empty(withWidth(shape, 1), at::kFloat)},
            .variant = group};
}

/// Its last two forms are of fp8's products, and of an int8 matrix.
Task rescalingOf(const Trial& trial, at::Device device) {
    const int group = trial.form == kRotations ? 1 : 1 << (2 * std::min(trial.form, kRotations - 1));
    const Shape shape = inGroups(trial, group);
    const double bound = trial.form > kRotations ? 127 : 1e6;
    const at::ScalarType type = trial.form < kRotations    ? at::kInt
                                : trial.form == kRotations ? at::kBFloat16
                                                           : at::kChar;
    const Tensor y = Random(3).normal(shape).to(trial.type).to(device);
    Task task{.kernel = Kernel::Rescale,
              .inputs = {randomIntegers(shape, bound, type).to(device),
                         (Random(1).normal(withWidth(shape, 1)) / bound).to(device)},
              .outputs = {y},
              .variant = group};
    if (!trial.complete) return task;
    task.inputs[2] = Random(2).normal({shape.back()}).to(device);
    task.inputs[3] = trial.sharesMemory ? y : Random(4).normal({shape.back()}).to(trial.type).to(device);
    return task;
}

Task nf4WideningOf(const Trial& trial, at::Device device) {
    const int block = trial.form == 0 ? 64 : 4;
    const Shape shape = inGroups(trial, block);
    const Tensor codes = randomIntegers(withWidth(shape, shape.back() / 2), 1e6, at::kByte).to(device);
    const Tensor scales = Random(1).normal(withWidth(shape, shape.back() / block)).to(device);
    return {.kernel = Kernel::WidenNf4,
            .inputs = {codes, scales},
            .outputs = {codes.new_empty(shape, trial.type)},
            .variant = block};
}

Task ggufWideningOf(const Trial& trial, at::Device device) {
    const gguf::Type type = gguf::kBlockTypes.at(trial.form);
    const gguf::BlockSize block = gguf::blockSizeOf(type);
    const Shape shape = inGroups(trial, block.values);
    // Without this bit, any two bytes are an fp16 number below 2.
    const Tensor pairs =
        randomIntegers(withWidth(shape, shape.back() / block.values * block.bytes / 2), 1e6, at::kShort);
    const Tensor bytes = pairs.bitwise_and(~0x4000).view(at::kByte).to(device);
    return {.kernel = Kernel::WidenGguf,
            .inputs = {bytes},
            .outputs = {bytes.new_empty(shape, trial.type)},
            .variant = static_cast<int>(type)};
}

Task taskOf(const Trial& trial, at::Device device) {
    if (trial.kernel >= Kernel::Widen) {
        constexpr std::array kMakers{wideningOf, quantisingOf, rescalingOf, nf4WideningOf, ggufWideningOf};
        return kMakers.at(static_cast<int>(trial.kernel) - static_cast<int>(Kernel::Widen))(trial, device);
    }
    const Signature& signature = kSignatures.at(static_cast<int>(trial.kernel));
    const Shape parameterShape{trial.shape[0], 1, 1, trial.shape[3]};
    Task task{.kernel = trial.kernel, .epsilon = 1e-6, .variant = trial.form == 1 ? kSigmoidGate : 1};
    // Three quarters of a row turn as halves, as in MiniMax-H3.
    const bool hasTurns = signature.inputs.find('t') != std::string_view::npos;
    if (hasTurns && trial.form == 1) task.variant = std::max(1, static_cast<int>(trial.shape[3] * 3 / 8));
    const std::int64_t turned = task.variant > 1 ? std::int64_t{2} * task.variant : trial.period;
    const bool inPlace = trial.sharesMemory && signature.inputs.ends_with('p');
    for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
        const char letter = signature.inputs[i];
        if (std::islower(letter) != 0 && !trial.complete) continue;
        const bool isRows = std::toupper(letter) == 'R';
        const Shape shape = isRows ? trial.shape : letter == 't' ? Shape{1, trial.shape[1], 1, turned} : parameterShape;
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

/// A value at the middle between two levels may fall on either side, but few lie there.
double roundingError(const Tensor& found, const Tensor& expected) {
    constexpr double kMostTies = 0.05;
    // Adjacent levels of one sign have adjacent codes, in fp8 as in int8. fp8 has two zeros.
    const Tensor differs = found.to(at::kFloat) != expected.to(at::kFloat);
    const Tensor steps =
        (found.view(at::kChar).to(at::kFloat) - expected.view(at::kChar).to(at::kFloat)).abs() * differs;
    return std::max(steps.max().item<double>(), steps.mean().item<double>() / kMostTies);
}

double scaledError(const Tensor& found, const Tensor& expected) {
    if (!expected.defined()) return 0;
    if (expected.element_size() == 1) return roundingError(found.cpu(), expected);
    // Two roundings of a 16-bit result may fall on either side.
    const at::ScalarType type = expected.scalar_type();
    const double step = type == at::kFloat ? 1e-4 : type == at::kHalf ? 0x1p-9 : 0x1p-6;
    const Tensor size = expected.to(at::kFloat).abs();
    const Tensor error = (found.cpu().to(at::kFloat) - expected).abs() / (size * step + size.mean() * 1e-4);
    return error.nan_to_num(std::numeric_limits<float>::max()).max().item<double>();
}

/// Empty if the kernel is sound.
std::string faultOf(Kernel kernel, at::Device device) try {
    const c10::DeviceGuard guard(device);
    // Rows as the models have them, rows wider than a block that nothing divides, narrow ones, and shared ones.
    const std::array trials{Trial{kernel, {}, {2, 19, 1, 1536}, 128}, Trial{kernel, {}, {1, 3, 1, 2118}, 706},
                            Trial{kernel, {}, {1, 5, 3, 72}, 72, false},
                            Trial{kernel, {}, {2, 7, 1, 256}, 128, true, true}};
    constexpr std::array kTypes{at::kBFloat16, at::kFloat, at::kHalf};
    // The rows, the types and a kernel's forms all take turns, since each combination has to be compiled.
    for (std::size_t turn = 0; turn < std::max<std::size_t>(trials.size(), formsOf(kernel)); ++turn) {
        Trial trial = trials.at(turn % trials.size());
        trial.type = kTypes.at(turn % kTypes.size());
        trial.form = static_cast<int>(turn) % formsOf(kernel);
        const double error = errorOf(trial, device, [](const Task& task) { return runFused(task); });
        if (error > 1) return c10::str(trial.type, ": ", error, " times the allowed error");
    }
    return {};
} catch (const c10::Error& error) {
    return error.what_without_backtrace();
}

/// With rows that no tile divides, and with columns of a wider matrix.
std::string productFaultOf(at::ScalarType type, at::Device device) try {
    constexpr std::int64_t kDepth = 272;
    constexpr std::int64_t kOutputs = 96;
    if (!hasProductsOf(type, device, kOutputs)) return {};
    const Tensor left = Random(0).uniform({160, kDepth}, 127).to(type);
    const Tensor right = Random(1).uniform({kOutputs, 2 * kDepth}, 127).to(type);
    const Tensor expected = left.to(at::kFloat).mm(right.narrow(1, kDepth, kDepth).to(at::kFloat).t());
    for (const at::ScalarType wanted : {at::kFloat, at::kBFloat16}) {
        const Tensor found = nativeByteProduct(left.to(device), right.to(device).narrow(1, kDepth, kDepth), wanted);
        const auto error = ((found.cpu().to(at::kFloat) - expected).abs().max() / expected.abs().max()).item<double>();
        if (!(error <= (type == at::kChar ? 0 : 0x1p-7)))
            return c10::str(type, ": off by ", error, " of the largest value");
    }
    return {};
} catch (const c10::Error& error) {
    return error.what_without_backtrace();
}

}  // namespace

int formsOf(Kernel kernel) {
    if (kernel == Kernel::Quantise || kernel == Kernel::Rescale) return kRotations + 2;
    if (kernel == Kernel::WidenGguf) return gguf::kBlockTypes.size();
    // Three, so that a gate's or RoPE's second form meets different trials in turn.
    if (kernel == Kernel::RmsNorm || kernel == Kernel::RmsNormBackward) return 3;
    if (kernel == Kernel::SwiGlu || kernel == Kernel::SwiGluBackward) return 3;
    return kernel == Kernel::WidenNf4 ? 2 : 1;
}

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
    Passed passed;
    std::vector<std::string> failed;
    std::string detail;
    std::size_t index = 0;
    const auto note = [&](const char* name, const std::string& fault) {
        passed[index++] = fault.empty();
        if (fault.empty()) return;
        failed.emplace_back(name);
        detail = fault;
    };
    // On a GPU each trial is compiled first, which takes most of the time.
    const std::launch policy = device.is_cuda() ? std::launch::async : std::launch::deferred;
    std::array<std::future<std::string>, kKernelCount> faults;
    for (int kernel = 0; kernel < kKernelCount; ++kernel)
        faults.at(kernel) = std::async(policy, faultOf, static_cast<Kernel>(kernel), device);
    for (int kernel = 0; kernel < kKernelCount; ++kernel) note(kSignatures.at(kernel).name, faults.at(kernel).get());
    for (const auto& [type, name] : kProductTypes) note(name, productFaultOf(type, device));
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

bool trustsProductsOf(at::ScalarType type, at::Device device) {
    const Verdict verdict = verdictOn(device);
    return verdict && verdict->test(kKernelCount + (type == at::kChar ? 0 : 1));
}

}  // namespace danlu::kernels
