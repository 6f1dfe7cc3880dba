#include "train/optimizers/optimizer.h"

#include "parallel/profiling/timeline.h"
#include "train/optimizers/adamw.h"

namespace danlu {
namespace {

constexpr const char* kMean = "exp_avg";
constexpr const char* kVariance = "exp_avg_sq";

void updateParts(const std::vector<Optimizer::Part*>& parts, const std::vector<Tensor>& gradients,
                 const OptimizerSettings& settings, double learningRate, double gradientScale) {
    std::vector<AdamWOperands> operands;
    operands.reserve(parts.size());
    for (Optimizer::Part* part : parts) {
        operands.push_back({part->state.at(Optimizer::kWeights).load(), gradients[operands.size()],
                            &part->state.at(kMean), &part->state.at(kVariance), ++part->updates});
    }
    applyAdamW(operands, learningRate, settings.weightDecay, gradientScale);
    for (std::size_t i = 0; settings.emaDecay > 0 && i < parts.size(); ++i) {
        // The average starts short, or it would hold the untrained weights for thousands of steps.
        const auto updates = static_cast<double>(parts[i]->updates);
        const Tensor average = parts[i]->state.at(Optimizer::kAverage).load();
        average.lerp_(operands[i].weights, 1 - std::min(settings.emaDecay, (1 + updates) / (10 + updates)));
    }
}

}  // namespace

Optimizer::Optimizer(Rank& rank, Executor& executor, const OptimizerSettings& settings, const Strategy& strategy,
                     const ValueSource& source)
    : m_rank(&rank), m_executor(&executor), m_settings(settings), m_offloaded(strategy.offloadOptimizer) {
    using enum StateBuffer::Format;
    const bool weightsOffloaded = strategy.offloadWeights && strategy.stage == 3;
    std::int64_t largest = 0;
    for (int group = 0; group < std::ssize(executor.groups()); ++group) {
        const std::vector<Segment>& segments = executor.groups()[group].segments;
        for (int index = 0; index < std::ssize(segments); ++index) {
            const Segment& segment = segments[index];
            if (!segment.trainable) continue;
            const Tensor weights = executor.weights().updatedPart(group, index);
            const std::int64_t elements = weights.numel();
            largest = std::max(largest, elements);
            Part part{group, index, &segment, strategy.stage == 0 ? 0 : elements * rank.index()};
            const auto addWeights = [&](const char* kind) {
                const Tensor values =
                    part.state.try_emplace(kind, rank, elements, Fp32, m_offloaded).first->second.load();
                rank.onHost([&] { segment.fill(values, part.offset, source); });
            };
            if (segment.type == at::kFloat && weightsOffloaded == m_offloaded) {
                part.state.try_emplace(kWeights, weights);
            } else {
                addWeights(kWeights);
            }
            if (settings.emaDecay > 0) addWeights(kAverage);
            part.state.try_emplace(kMean, rank, elements, settings.eightBit ? Signed8 : Fp32, m_offloaded);
            part.state.try_emplace(kVariance, rank, elements, settings.eightBit ? Positive8 : Fp32, m_offloaded);
            m_parts.push_back(std::move(part));
        }
    }
    if (!m_offloaded) return;
    for (Tensor& staging : m_staging) staging = rank.allocate(largest, at::kFloat, true);
}

void Optimizer::update(double learningRate, double gradientScale) {
    std::vector<Part*> parts;
    std::vector<Tensor> gradients;
    for (Part& part : m_parts) {
        if (!m_executor->gradients().wasUsed(part.group)) continue;
        parts.push_back(&part);
        gradients.push_back(m_executor->gradients().updatedPart(part.group, part.index));
    }
    Timeline::mark(Activity::Compute, "update", [&] {
        if (parts.empty()) return;
        if (m_offloaded) {
            for (const Tensor& gradient : gradients) gradient.mul_(gradientScale);
            return updateOffloaded(parts, gradients, learningRate);
        }
        updateParts(parts, gradients, m_settings, learningRate, gradientScale);
        for (const Part* part : parts) publish(*part);
    });
    m_executor->weights().publishUpdates();
}

void Optimizer::updateOffloaded(const std::vector<Part*>& parts, const std::vector<Tensor>& gradients,
                                double learningRate) {
    const auto staged = [&](std::size_t i, at::ScalarType type) {
        return m_staging.at(i % 2).view(type).narrow(0, 0, gradients[i].numel());
    };
    // The side stream keeps its order, so a buffer's weights have gone up before the next gradient arrives in it.
    const auto copy = [&](const Tensor& to, const Tensor& from) {
        return m_rank->side.run([&] { to.copy_(from, /*non_blocking=*/true); });
    };
    Fence next = copy(staged(0, at::kFloat), gradients.front());
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const Fence arrived = next;
        if (i + 1 < parts.size()) next = copy(staged(i + 1, at::kFloat), gradients[i + 1]);
        arrived.waitOnHost();
        m_rank->onHost([&] { updateParts({parts[i]}, {staged(i, at::kFloat)}, m_settings, learningRate, 1); });

        const Tensor master = parts[i]->state.at(kWeights).load();
        const Tensor weights = m_executor->weights().updatedPart(parts[i]->group, parts[i]->index);
        if (weights.device() == master.device()) {
            publish(*parts[i]);
        } else {
            // Rounded here, since a copy that converts would take room on the device.
            std::ignore = copy(weights, staged(i, weights.scalar_type()).copy_(master));
        }
    }
    m_rank->side.run([] {}).wait(m_rank->device);
}

void Optimizer::publish(const Part& part) const {
    m_executor->weights().update(part.group, part.index, part.state.at(kWeights).load());
}

void Optimizer::publishAll() {
    for (const Part& part : m_parts) publish(part);
    m_executor->weights().publishUpdates();
}

const Optimizer::Part& Optimizer::largestPart() const {
    return *std::ranges::max_element(m_parts, {}, [](const Part& part) { return part.segment->elements; });
}

Tensor Optimizer::gather(const Part& part, const std::string& kind) const {
    Tensor own;
    const auto load = [&] { own = part.state.at(kind).load(); };
    m_offloaded ? m_rank->onHost(load) : load();
    if (own.numel() == part.segment->elements) return own;
    Tensor whole = m_rank->allocate(part.segment->elements, at::kFloat);
    m_rank->world.ownSlice(whole).copy_(own);
    m_rank->side.run([&] { m_rank->world.allGather(kind, {whole}); }).wait(m_rank->device);
    return whole;
}

}  // namespace danlu
