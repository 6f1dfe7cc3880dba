#include "plan/search.h"

#include <algorithm>

#include "plan/strategies.h"

namespace danlu {
namespace {

/// With only the levers that decide what stays between steps.
Strategy residentLevers(const Strategy& strategy) {
    return {.stage = strategy.stage,
            .offloadOptimizer = strategy.offloadOptimizer,
            .offloadWeights = strategy.offloadWeights};
}

/// With only those that decide what a step adds, apart from the micro-batch.
Strategy activationLevers(const Strategy& strategy) {
    return {.plainBlocks = strategy.plainBlocks,
            .selectiveBlocks = strategy.selectiveBlocks,
            .offloadActivations = strategy.offloadActivations,
            .sequence = strategy.sequence};
}

Strategy withCheckpointingOf(const Strategy& other, Strategy strategy) {
    strategy.plainBlocks = other.plainBlocks;
    strategy.selectiveBlocks = other.selectiveBlocks;
    return strategy;
}

/// Of blocks that all have one mode, `count` take the next that recomputes less.
Strategy withBlocksMovedUp(Strategy uniform, int count, int blocks) {
    if (uniform.selectiveBlocks > 0) uniform.plainBlocks = count;
    uniform.selectiveBlocks = uniform.selectiveBlocks > 0 ? blocks - count : count;
    return uniform;
}

Memory larger(const Memory& one, const Memory& other) {
    return {std::max(one.device, other.device), std::max(one.host, other.host), std::max(one.arena, other.arena)};
}

}  // namespace

Search::Search(Terms terms, DryRun dryRun)
    : m_terms(std::move(terms)), m_dryRun(std::move(dryRun)), m_blocks(countBlocks(*m_dryRun.trainee().network)) {
    for (int rank = 0; rank < std::ssize(m_terms.budget.devices); ++rank) {
        m_largestRoom = std::max(m_largestRoom, m_terms.budget.roomForTensors(rank));
    }
}

StepTime Search::timeOf(const Demand& demand) const {
    return {*m_terms.model, m_dryRun.trainee(), demand, m_terms.budget.devices, m_dryRun.optimizer()};
}

std::vector<Candidate> Search::candidates(const Demand& demand) const {
    const StepTime time = timeOf(demand);
    int batch = 1;
    for (const Load& load : demand.training) batch = std::max(batch, (load.batch + load.packing - 1) / load.packing);
    const int ranks = static_cast<int>(m_terms.budget.devices.size());
    std::vector<Candidate> all;
    for (const Strategy& strategy : allowedStrategies(m_terms.settings, ranks, m_blocks, batch)) {
        all.push_back({.strategy = strategy, .stepSeconds = time.step(strategy)});
    }
    std::ranges::stable_sort(all, {}, &Candidate::stepSeconds);
    return all;
}

Memory Search::stepOf(const Strategy& strategy, const Portion& portion, Effort effort) {
    const Key exact{Work::Step, strategy, portion};
    if (const auto found = m_exactSteps.find(exact); found != m_exactSteps.end()) return found->second;
    const auto [estimate, isNew] = m_estimates.try_emplace({Work::Step, activationLevers(strategy), portion});
    std::optional<Memory>& known = estimate->second;
    if (isNew || effort == Effort::Exact || (effort == Effort::Estimate && !known)) {
        const std::optional<Memory> measured =
            m_dryRun.step(strategy, portion, effort == Effort::Verdict ? m_largestRoom : MemoryAccount::kUnlimited);
        if (!known) known = measured;
        if (measured) return m_exactSteps[exact] = *measured;
    }
    return known.value_or(Memory{m_largestRoom + 1});
}

Memory Search::inferenceOf(Work work, const Strategy& strategy, const Portion& portion, const Demand& demand) {
    std::optional<Memory>& known = m_estimates[{work, {.sequence = strategy.sequence}, portion}];
    if (known) return *known;
    return known.emplace(work == Work::Sampling && demand.preview ? m_dryRun.sampling(strategy, *demand.preview)
                                                                  : m_dryRun.validation(strategy, portion));
}

bool Search::isWithinBudget(const Candidate& candidate) const {
    const Budget& budget = m_terms.budget;
    return budget.tightest(candidate).second >= 0 && budget.neededHostBytes(candidate) <= budget.hostBytes &&
           candidate.footprints.front().stepPeak() < m_terms.stepPeakLimit;
}

bool Search::judge(Candidate& candidate, const Demand& demand, Effort effort) {
    const Strategy& strategy = candidate.strategy;
    const auto [residence, isNew] = m_residences.try_emplace(residentLevers(strategy));
    if (isNew) residence->second = m_dryRun.residence(strategy);
    candidate.footprints.assign(m_terms.budget.devices.size(), {residence->second});

    const int teams = static_cast<int>(candidate.footprints.size()) / strategy.sequence;
    const auto add = [&](const std::function<void(Footprint&, int team)>& work) {
        if (effort == Effort::Verdict && !isWithinBudget(candidate)) return;
        for (int rank = 0; Footprint& footprint : candidate.footprints) work(footprint, rank++ / strategy.sequence);
    };
    add([&](Footprint& footprint, int team) {
        for (const Portion& portion : demand.heaviestPortions(team, teams, strategy.microBatch)) {
            footprint.step = larger(footprint.step, stepOf(strategy, portion, effort));
        }
    });
    add([&](Footprint& footprint, int team) {
        if (const std::optional<Load>& held = demand.validation) {
            const Portion portion = demand.portionOf(*held, team, teams, strategy.microBatch);
            footprint.validation = inferenceOf(Work::Validation, strategy, portion, demand);
        }
        if (demand.preview)
            footprint.sampling = inferenceOf(Work::Sampling, strategy, {demand.preview->size, 1}, demand);
    });
    return candidate.fits = isWithinBudget(candidate);
}

Candidate Search::withSpareMemorySpent(Candidate uniform, const Demand& demand, Effort effort) {
    if (uniform.strategy.plainBlocks == m_blocks || !m_terms.settings.checkpointing.is_null()) return uniform;
    const StepTime time = timeOf(demand);
    const auto withBlocks = [&](int count) {
        const Strategy strategy = withBlocksMovedUp(uniform.strategy, count, m_blocks);
        return Candidate{.strategy = strategy, .stepSeconds = time.step(strategy)};
    };
    const auto spareIn = [&](const Candidate& candidate) {
        const std::int64_t belowLimit = m_terms.stepPeakLimit - 1 - candidate.footprints.front().stepPeak();
        const std::int64_t inRam = m_terms.budget.hostBytes - m_terms.budget.neededHostBytes(candidate);
        const std::int64_t spare = std::min(m_terms.budget.tightest(candidate).second, belowLimit);
        return static_cast<double>(inRam < 0 ? std::min(spare, inRam) : spare);
    };
    // Memory grows almost in line with the count, so interpolation takes two or three dry runs where halving takes six.
    std::pair fitting{0, uniform};
    std::pair failing{m_blocks, withBlocks(m_blocks)};
    judge(failing.second, demand, Effort::Estimate);
    while (failing.first - fitting.first > 1) {
        const double spare = spareIn(fitting.second);
        const double share = spare / std::max(1.0, spare - std::min(0.0, spareIn(failing.second)));
        const int count = fitting.first + static_cast<int>(share * (failing.first - fitting.first));
        if (effort != Effort::Exact) return withBlocks(std::min(count, m_blocks - 1));
        std::pair next{std::clamp(count, fitting.first + 1, failing.first - 1), Candidate()};
        next.second = withBlocks(next.first);
        (judge(next.second, demand, Effort::Exact) ? fitting : failing) = next;
    }
    return fitting.second;
}

std::optional<Candidate> Search::fastest(const Demand& demand) {
    std::vector<Candidate> all = candidates(demand);
    const auto fits = [&](Candidate& candidate) {
        return judge(candidate, demand, Effort::Verdict) && judge(candidate, demand, Effort::Exact);
    };
    const auto first = std::ranges::find_if(all, fits);
    if (first == all.end()) return std::nullopt;

    // Another stage or split that has to recompute may still win once its spare memory is spent.
    if (!m_terms.settings.checkpointing.is_null()) return *first;
    const StepTime time = timeOf(demand);
    Candidate best = *first;
    double bestSeconds = withSpareMemorySpent(best, demand, Effort::Estimate).stepSeconds;
    const Strategy& leader = first->strategy;
    for (Candidate& other : std::ranges::subrange(first + 1, all.end())) {
        const Strategy& strategy = other.strategy;
        const bool isComparable = strategy.microBatch <= leader.microBatch &&
                                  (!strategy.offloadActivations || leader.offloadActivations) &&
                                  (!strategy.offloadOptimizer || leader.offloadOptimizer) &&
                                  (!strategy.offloadWeights || leader.offloadWeights);
        if (!isComparable || strategy.plainBlocks == m_blocks) continue;
        // Dry runs take time, so only those are tried that could win at all.
        const double atBest = time.step(withBlocksMovedUp(strategy, m_blocks - 1, m_blocks));
        if (atBest >= bestSeconds || !judge(other, demand, Effort::Verdict)) continue;
        const double seconds = withSpareMemorySpent(other, demand, Effort::Estimate).stepSeconds;
        if (seconds >= bestSeconds || !fits(other)) continue;
        best = other;
        bestSeconds = seconds;
    }
    return withSpareMemorySpent(best, demand, Effort::Exact);
}

Candidate Search::leanest(const Demand& demand) {
    std::vector<Candidate> all = candidates(demand);
    const auto activations = [](const Candidate& candidate) {
        const Strategy& strategy = candidate.strategy;
        return std::tuple(strategy.plainBlocks, strategy.selectiveBlocks, strategy.microBatch);
    };
    const auto least = activations(std::ranges::min(all, {}, activations));
    std::erase_if(all, [&](const Candidate& candidate) { return activations(candidate) != least; });
    for (Candidate& candidate : all) judge(candidate, demand, Effort::Estimate);
    Candidate best = std::ranges::min(all, {}, [&](const Candidate& candidate) {
        const Budget& budget = m_terms.budget;
        return std::pair(-std::min<std::int64_t>(0, budget.tightest(candidate).second),
                         budget.neededHostBytes(candidate));
    });
    judge(best, demand, Effort::Exact);
    return best;
}

bool Search::fitsLike(const Strategy& lean, const Demand& demand) {
    std::vector<Candidate> all = candidates(demand);
    return std::ranges::any_of(all, [&](Candidate& candidate) {
        const Strategy& strategy = candidate.strategy;
        return strategy == withCheckpointingOf(lean, strategy) && strategy.microBatch == lean.microBatch &&
               strategy.sequence == lean.sequence && judge(candidate, demand, Effort::Verdict) &&
               judge(candidate, demand, Effort::Exact);
    });
}

std::vector<Candidate> Search::neighboursOf(const Strategy& chosen, const Demand& demand) {
    // Mixed blocks are compared by the mode that they started from.
    Strategy uniform = chosen;
    if (m_terms.settings.checkpointing.is_null() && chosen.plainBlocks < m_blocks) {
        uniform.selectiveBlocks = chosen.plainBlocks + chosen.selectiveBlocks == m_blocks ? m_blocks : 0;
        uniform.plainBlocks = 0;
    }
    std::vector<Candidate> all = candidates(demand);
    std::erase_if(all, [&](const Candidate& candidate) {
        Strategy sameStage = candidate.strategy;
        sameStage.stage = uniform.stage;
        // One device has nobody to share with.
        const bool isIdle = m_terms.budget.devices.size() == 1 && candidate.strategy.stage != uniform.stage;
        return candidate.strategy == chosen || isIdle ||
               (sameStage != uniform && withCheckpointingOf(uniform, candidate.strategy) != uniform);
    });
    for (Candidate& candidate : all) judge(candidate, demand, Effort::Estimate);
    return all;
}

}  // namespace danlu
