#include "nn/attention/choice.h"

#include <mutex>
#include <set>

#include "nn/out_of_memory.h"
#include "nn/random.h"

namespace danlu {
namespace {

/// Those of the released models. Any other goes by the next wider one, or by the widest.
constexpr std::array<std::int64_t, 3> kHeadWidths{64, 72, 128};

using Ranking = std::vector<AttentionKernel>;
using Rankings = std::map<std::pair<at::ScalarType, std::int64_t>, Ranking>;

std::mutex rankingsMutex;
std::unordered_map<at::Device, Rankings> rankings;

/// Inputs in fp32 on the CPU, whose values every type can hold.
struct AttentionTrial {
    /// Queries, keys and values side by side, as one product makes them: [B, N, 3, H, D].
    Tensor joined;
    std::int64_t keys = 0;
    Tensor bias;
    bool causal = false;
    Tensor gradient;
    /// The output and the three gradients.
    std::vector<Tensor> expected;

    [[nodiscard]] AttentionInputs inputsOn(at::Device device, at::ScalarType type) const {
        const std::vector<Tensor> parts = joined.to(type).to(device).transpose(1, 3).unbind(2);
        return {parts[0], parts[1].narrow(2, 0, keys), parts[2].narrow(2, 0, keys),
                bias.defined() ? bias.to(type).to(device) : bias, causal};
    }

    [[nodiscard]] std::vector<Tensor> resultsOf(const AttentionKernel& kernel, const AttentionInputs& inputs) const {
        const std::vector<Tensor> results = kernel.forward(inputs);
        const Tensor upstream = gradient.to(inputs.query.options()).transpose(1, 2);
        std::vector<Tensor> all = attentionBackward(kernel, inputs, results, upstream);
        all.push_back(results.front());
        return all;
    }
};

AttentionTrial attentionTrial(const Shape& shape_BNHD, std::int64_t keys, bool causal) {
    const auto values = [](int seed, const Shape& shape) {
        return Random(seed).normal(shape).to(at::kBFloat16).to(at::kFloat);
    };
    const Shape joinedShape{shape_BNHD[0], shape_BNHD[1], 3, shape_BNHD[2], shape_BNHD[3]};
    AttentionTrial trial{values(1, joinedShape), keys, {}, causal, values(2, shape_BNHD)};
    if (keys < shape_BNHD[1]) {
        // A caption's padding is masked.
        trial.bias = values(3, {shape_BNHD[0], 1, 1, keys});
        trial.bias.slice(3, -5).fill_(-std::numeric_limits<float>::infinity());
    }
    trial.expected = trial.resultsOf(attentionKernelsOf(at::kCPU).front(), trial.inputsOn(at::kCPU, at::kFloat));
    return trial;
}

/// Self-attention, cross-attention and a decoder's, with lengths that fill no tile.
std::vector<AttentionTrial> attentionTrials(std::int64_t width) {
    return {attentionTrial({1, 1042, 2, width}, 1042, false), attentionTrial({2, 1042, 2, width}, 48, false),
            attentionTrial({2, 203, 2, width}, 203, true)};
}

struct Finding {
    bool takesAny = false;
    /// Empty if the kernel is sound.
    std::string fault;
};

Finding examine(const AttentionKernel& kernel, const std::vector<AttentionTrial>& trials, at::Device device,
                at::ScalarType type) try {
    // Of the largest value, and several times what rounding explains.
    const double tolerance = type == at::kFloat ? 2e-3 : type == at::kHalf ? 1e-2 : 5e-2;
    Finding finding;
    for (const AttentionTrial& trial : trials) {
        const AttentionInputs inputs = trial.inputsOn(device, type);
        if (!kernel.takes(inputs)) continue;
        finding.takesAny = true;
        const std::vector<Tensor> found = trial.resultsOf(kernel, inputs);
        for (std::size_t i = 0; i < found.size(); ++i) {
            const Tensor& expected = trial.expected[i];
            const Tensor errors = (found[i].cpu().to(at::kFloat) - expected).abs() / expected.abs().max();
            const auto error = errors.nan_to_num(1).max().item<double>();
            if (error > tolerance) finding.fault = c10::str(type, ": ", error / tolerance, " times the allowed error");
        }
    }
    return finding;
} catch (const c10::Error& error) {
    if (isOutOfMemory(error)) throw;
    // It costs only speed, so the log has the reason and the user gets no warning.
    if (kernel.mayBeAbsent) {
        TORCH_WARN(kernel.name, " attention did not run: ", error.what_without_backtrace());
    }
    return {.fault = kernel.mayBeAbsent ? "" : error.what_without_backtrace()};
}

/// By a long self-attention, where the time goes. Those that cannot run it come last, in their old order.
void sortBySpeed(Ranking& ranking, at::Device device, at::ScalarType type, std::int64_t width, const Timer& timer) {
    if (ranking.size() < 2) return;
    const Shape shape = device.is_cuda() ? Shape{1, 8190, 12, width} : Shape{1, 64, 1, width};
    const Tensor x = Random(0).normal({1, 1021, 1, width}).to(type).to(device).repeat({1, 9, shape[2], 1});
    const Tensor tokens = x.narrow(1, 0, shape[1]).transpose(1, 2);
    const AttentionInputs inputs{tokens, tokens, tokens};
    std::map<std::string, double> seconds;
    for (const AttentionKernel& kernel : ranking) {
        double& own = seconds[kernel.name] = std::numeric_limits<double>::infinity();
        try {
            if (kernel.takes(inputs))
                own = timer(device, [&] { kernel.backward(inputs, kernel.forward(inputs), tokens); });
        } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): it keeps its infinite time.
        }
    }
    std::ranges::stable_sort(ranking, {}, [&](const AttentionKernel& kernel) { return seconds.at(kernel.name); });
}

}  // namespace

AttentionKernel attentionKernelFor(const AttentionInputs& inputs) {
    const Tensor& query = inputs.query;
    const std::int64_t width = *std::ranges::lower_bound(kHeadWidths, std::min(query.size(3), kHeadWidths.back()));
    std::span<const AttentionKernel> kernels = attentionKernelsOf(query.device());
    const std::scoped_lock lock(rankingsMutex);
    const Rankings& own = rankings[query.device()];
    if (const auto found = own.find({query.scalar_type(), width}); found != own.end()) kernels = found->second;
    const auto first = std::ranges::find_if(kernels, [&](const AttentionKernel& kernel) {
        return std::min(query.size(2), inputs.key.size(2)) >= kernel.fewestTokens && kernel.takes(inputs);
    });
    return first == kernels.end() ? plainAttention() : *first;
}

std::optional<Message> chooseAttentionKernels(at::Device device, std::span<const AttentionKernel> candidates,
                                              const Timer& timer) {
    Rankings chosen;
    std::set<std::string> failed;
    std::string detail;
    for (const std::int64_t width : kHeadWidths) {
        const std::vector<AttentionTrial> trials = attentionTrials(width);
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16, at::kHalf}) {
            Ranking& ranking = chosen[{type, width}];
            for (const AttentionKernel& kernel : candidates) {
                const Finding finding = examine(kernel, trials, device, type);
                if (finding.fault.empty() && finding.takesAny) ranking.push_back(kernel);
                if (finding.fault.empty()) continue;
                failed.insert(kernel.name);
                detail = finding.fault;
            }
            sortBySpeed(ranking, device, type, width, timer);
        }
    }
    const std::scoped_lock lock(rankingsMutex);
    rankings[device] = std::move(chosen);
    if (failed.empty()) return std::nullopt;
    return Message{"attention_replaced", {{"device", device.str()}, {"kernels", failed}, {"detail", detail}}};
}

}  // namespace danlu
