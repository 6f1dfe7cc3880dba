#include "plan/search.h"

#include <algorithm>

#include "plan/balance.h"
#include "plan/strategies.h"

namespace danlu {
namespace {

/// With only the levers that decide what stays between steps.
Strategy residentLevers(const Strategy& strategy) {
    return {.stage = strategy.stage,
            .offloadOptimizer = strategy.offloadOptimizer,
            .offloadWeights = strategy.offloadWeights,
            .shards = strategy.shards};
}

Strategy withEqualShards(Strategy strategy) {
    strategy.shards.clear();
    return strategy;
}

/// Whether it shards anything on the devices.
bool shardsDevices(const Strategy& strategy) {
    return strategy.stage > (strategy.offloadOptimizer ? 1 : 0);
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
    const Shares shards = m_terms.budget.isUnequal() ? shardsByRoom(m_terms.budget) : Shares();
    const auto addAll = [&](const ParallelSettings& settings, int evenBatch, const Shares& samples) {
        for (Strategy strategy : allowedStrategies(settings, ranks, m_blocks, evenBatch)) {
            strategy.samples = samples;
            all.push_back({.strategy = strategy, .stepSeconds = time.step(strategy)});
            // Unequal shards are a little slower, so they get their turn only where equal ones do not fit.
            if (shards.empty() || !shardsDevices(strategy)) continue;
            strategy.shards = shards;
            all.push_back({.strategy = strategy, .stepSeconds = time.step(strategy)});
        }
    };
    addAll(m_terms.settings, batch, {});
    // The ranks that share a clip wait for each other in every block, so only single ranks go at their own pace.
    if (ParallelSettings unsplit = m_terms.settings; std::exchange(unsplit.sequence, 1).value_or(1) == 1) {
        for (const Shares& samples : sampleSharesFor(time.speeds(), m_terms.budget))
            addAll(unsplit, ranks * std::ranges::max(Dealing({.samples = samples}, ranks).quotas(batch)), samples);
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
           budget.scaledStepPeak(candidate) < m_terms.stepPeakLimit;
}

const Residence& Search::residenceOf(const Strategy& strategy, int rank) {
    const std::pair key(residentLevers(strategy), rank);
    if (!m_residences.contains(key)) m_residences[key] = m_dryRun.residence(key.first, rank);
    return m_residences.at(key);
}

void Search::levelShards(Candidate& candidate) {
    const Budget& budget = m_terms.budget;
    const int ranks = static_cast<int>(budget.devices.size());
    Strategy& strategy = candidate.strategy;
    // What stays grows in line with the share, so two dry runs give it for any.
    const Residence even = residenceOf(withEqualShards(strategy));
    Strategy lopsided = strategy;
    lopsided.shards.assign(ranks, 0);
    lopsided.shards.front() = 1;
    const std::int64_t othersBytes = residenceOf(lopsided).kept.device - even.kept.device;
    const double shardedBytes = std::max(1.0, static_cast<double>(othersBytes) * ranks / (ranks - 1));

    std::vector<double> spare(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
        Footprint& footprint = candidate.footprints[rank];
        footprint.residence = even;
        const double limit = static_cast<double>(m_terms.stepPeakLimit) / budget.scaleOf(rank);
        spare[rank] =
            std::min(static_cast<double>(budget.roomForTensors(rank, strategy.sequence) - footprint.highestPeak()),
                     limit - static_cast<double>(footprint.stepPeak()));
    }
    strategy.shards = levelledShards(spare, shardedBytes);
    for (int rank = 0; rank < ranks; ++rank) {
        const double more = fractionOf(strategy.shards, rank, ranks) - 1.0 / ranks;
        candidate.footprints[rank].residence.kept.device += std::llround(more * shardedBytes);
    }
}

void Search::measureRanks(Candidate& candidate, const Demand& demand) {
    // Ranks whose shares differ by less add the same to a step, so eight cards of two kinds take two dry runs.
    constexpr double kAlikeShares = 0.01;
    const Strategy& strategy = candidate.strategy;
    const int ranks = static_cast<int>(candidate.footprints.size());
    const Dealing dealing(strategy, ranks / strategy.sequence);
    std::map<std::pair<int, Portion>, Memory> steps;
    for (int rank = 0; rank < ranks; ++rank) {
        const auto shareOf = [&](int index) { return fractionOf(strategy.shards, index, ranks); };
        int twin = 0;
        while (std::abs(shareOf(twin) - shareOf(rank)) > kAlikeShares) ++twin;
        Footprint& footprint = candidate.footprints[rank];
        footprint.residence = residenceOf(strategy, rank);
        footprint.step = {};
        for (const Portion& portion : demand.heaviestPortions(rank / strategy.sequence, dealing)) {
            const auto [step, isNew] = steps.try_emplace({twin, portion});
            if (isNew)
                step->second = m_dryRun.step(strategy, portion, MemoryAccount::kUnlimited, twin).value_or(Memory());
            footprint.step = larger(footprint.step, step->second);
        }
    }
}

bool Search::judge(Candidate& candidate, const Demand& demand, Effort effort) {
    const bool levels = !candidate.strategy.shards.empty();
    const Dealing dealing(candidate.strategy,
                          static_cast<int>(m_terms.budget.devices.size()) / candidate.strategy.sequence);
    // A portion says all that memory needs to know of the dealing, so these dry runs serve under any shares.
    Strategy strategy = withEqualShards(candidate.strategy);
    strategy.samples.clear();
    const Effort stepEffort = levels && effort == Effort::Exact ? Effort::Estimate : effort;
    candidate.footprints.assign(m_terms.budget.devices.size(), {residenceOf(strategy)});
    if (levels) levelShards(candidate);

    const auto add = [&](const std::function<void(Footprint&, int team)>& work) {
        if (effort == Effort::Verdict && !isWithinBudget(candidate)) return;
        for (int rank = 0; Footprint& footprint : candidate.footprints) work(footprint, rank++ / strategy.sequence);
        if (levels) levelShards(candidate);
    };
    add([&](Footprint& footprint, int team) {
        for (const Portion& portion : demand.heaviestPortions(team, dealing)) {
            footprint.step = larger(footprint.step, stepOf(strategy, portion, stepEffort));
        }
    });
    add([&](Footprint& footprint, int team) {
        if (const std::optional<Load>& held = demand.validation) {
            const Portion portion = demand.portionOf(*held, team, dealing);
            footprint.validation = inferenceOf(Work::Validation, strategy, portion, demand);
        }
        if (demand.preview)
            footprint.sampling = inferenceOf(Work::Sampling, strategy, {demand.preview->size, 1}, demand);
    });
    if (levels && effort == Effort::Exact) {
        measureRanks(candidate, demand);
        candidate.stepSeconds = timeOf(demand).step(candidate.strategy);
    }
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
        const std::int64_t belowLimit = m_terms.stepPeakLimit - 1 - m_terms.budget.scaledStepPeak(candidate);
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
    Strategy uniform = withEqualShards(chosen);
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
        return candidate.strategy == withEqualShards(chosen) || isIdle ||
               (sameStage != uniform && withCheckpointingOf(uniform, candidate.strategy) != uniform);
    });
    for (Candidate& candidate : all) {
        const bool fits = judge(candidate, demand, Effort::Estimate);
        if (fits || !m_terms.budget.isUnequal() || !shardsDevices(candidate.strategy)) continue;
        candidate.strategy.shards = shardsByRoom(m_terms.budget);
        judge(candidate, demand, Effort::Estimate);
        candidate.stepSeconds = timeOf(demand).step(candidate.strategy);
    }
    return all;
}

}  // namespace danlu
