#include "plan/dry_run.h"

#include <array>

#include <ATen/core/grad_mode.h>

#include "nn/device.h"

namespace danlu {

DryRun::DryRun(const Model& model, Trainee trainee, OptimizerSettings optimizer, CaptionExtremes text, int ranks,
               int computeCapability, HeaviestRound round)
    : m_model(&model),
      m_trainee(std::move(trainee)),
      m_optimizer(optimizer),
      m_text(std::move(text)),
      m_ranks(ranks),
      m_computeCapability(computeCapability),
      m_round(round) {}

Memory DryRun::measure(Strategy strategy, int samples, const Work& work, int index, Memory* resident) const {
    if (strategy.shards.empty()) index = samples > 0 ? 0 : m_ranks - 1;
    Rank rank = Rank::imagine(m_ranks, strategy.sequence, index);
    // The batch has so many samples for every team, or else one that must go to another team.
    strategy.samples.clear();
    if (samples == 0) {
        strategy.samples.assign(rank.teams(), 1);
        strategy.samples[rank.team()] = 0;
    }
    const ChargeTo account(rank.memory);
    const at::NoGradGuard unrecorded;
    const ImaginedGpu card(m_computeCapability);
    strategy.microBatch = std::max(samples, 1);
    Trainer trainer(rank, m_trainee, strategy, m_optimizer);
    const Memory before{rank.liveBytes(), rank.hostMemory->live()};
    if (resident != nullptr) *resident = before;
    rank.resetPeak();
    rank.hostMemory->resetPeak();
    work(rank, trainer);
    return {rank.peakBytes() - before.device, rank.hostMemory->peak() - before.host,
            trainer.executor().offloaded().peakBytes()};
}

Batch DryRun::batchOf(const Portion& portion, const Rank& rank, const HeaviestRound& round, bool training) const {
    Example example;
    rank.onHost([&] {
        example = m_model->placeholder(portion.bucket, {});
        if (round.guidance > 1)
            example.blankText = m_model->placeholder(portion.bucket, std::array{std::string()}).text;
    });
    example.text = m_text.longest;
    example.training = training;
    example.weight = round.weight;
    example.maskPreservation = round.maskPreservation;
    example.guidance = round.guidance;
    example.heldFrames = round.heldFrames(portion.bucket);
    const auto load = [this, example, lastHeld = round.heldFrames(portion.bucket, true)](std::span<const int> own,
                                                                                         const Rank& /*rank*/) {
        std::vector examples(own.size(), example);
        if (examples.size() > 1) {
            examples.back().text = m_text.shortest;
            examples.back().heldFrames = lastHeld;
        }
        return m_model->trainingInputs(examples, placement());
    };
    const std::size_t slots = std::max(1, portion.samples * rank.teams());
    return {std::vector<Bucket>(slots),     std::vector<int>(slots), std::vector<std::string>(slots), load, {},
            std::vector(slots, round.term), round.guidance > 1};
}

Residence DryRun::residence(const Strategy& strategy, int index) const {
    const auto save = [](Rank& rank, Trainer& trainer) {
        const StateShard& part = trainer.optimizer().state().largestShard();
        for (const auto& entry : part.state) {
            const Tensor whole = trainer.optimizer().state().gather(part, entry.first);
            rank.onHost([&] { std::ignore = at::empty_like(whole); });
        }
    };
    Residence residence;
    residence.save = measure(strategy, 1, save, index, &residence.kept);
    return residence;
}

ResidentParts DryRun::parts(const Strategy& strategy, int index) const {
    ResidentParts parts;
    std::ignore = measure(
        strategy, 1,
        [&](Rank& rank, Trainer& trainer) {
            // Each is made once more, to see what it takes.
            const std::vector<WeightGroup>& groups = trainer.executor().groups();
            const std::int64_t all = rank.liveBytes();
            const ShardedWeights weights(rank, groups, strategy, m_trainee.source);
            parts.weights = rank.liveBytes() - all;
            const ShardedGradients gradients(rank, groups, strategy);
            parts.gradients = rank.liveBytes() - all - parts.weights;
            parts.optimizer = all - parts.weights - parts.gradients;
        },
        index);
    return parts;
}

std::optional<Memory> DryRun::step(const Strategy& strategy, const Portion& portion, std::int64_t limit,
                                   int index) const try {
    return measure(
        strategy, portion.samples,
        [&](Rank& rank, Trainer& trainer) {
            if (limit != MemoryAccount::kUnlimited) rank.memory->setCapacity(rank.liveBytes() + limit);
            trainer.step(batchOf(portion, rank, m_round), 0);
        },
        index);
} catch (const c10::OutOfMemoryError&) {
    return std::nullopt;
}

Memory DryRun::validation(const Strategy& strategy, const Portion& portion) const {
    return measure(strategy, portion.samples, [&](Rank& rank, Trainer& trainer) {
        trainer.evaluate(
            batchOf(portion, rank, {.weight = m_round.weight, .guidance = m_round.guidance}, /*training=*/false));
    });
}

Memory DryRun::sampling(const Strategy& strategy, const GenerationOutline& preview) const {
    const GenerationOutline::Work work = preview.imagine(preview.size, m_text.longest, placement());
    return measure(strategy, 1, [&](Rank& rank, Trainer& trainer) { work(rank, trainer.executor()); });
}

}  // namespace danlu
