#include "plan/strategies.h"

#include <algorithm>

#include "base/error.h"

namespace danlu {
namespace {

using Names = std::vector<std::string>;

/// The numbers of plain and of selectively checkpointed blocks.
std::vector<std::pair<int, int>> checkpointingOptions(const Json& wanted, int blocks) {
    if (wanted.is_null()) return {{blocks, 0}, {0, blocks}, {0, 0}};
    if (wanted.is_string()) return {{wanted == "none" ? blocks : 0, wanted == "selective" ? blocks : 0}};
    const int plain = wanted.value("none", 0);
    const int selective = wanted.value("selective", 0);
    const int total = plain + selective + wanted.value("full", 0);
    if (total != blocks) throw InputError("checkpointing_count", {{"count", total}, {"blocks", blocks}});
    return {{plain, selective}};
}

std::vector<int> sequenceOptions(std::optional<int> wanted, int ranks) {
    if (wanted && ranks % *wanted != 0) throw InputError("sequence_uneven", {{"sequence", *wanted}, {"ranks", ranks}});
    if (wanted) return {*wanted};
    std::vector<int> options{1, 2, 4, kWidestSplit};
    std::erase_if(options, [&](int size) { return ranks % size != 0; });
    return options;
}

/// Halvings of a team's whole share of the batch.
std::vector<int> microBatchOptions(std::optional<int> wanted, int teams, int batch) {
    if (wanted) return {*wanted};
    constexpr int kLargest = 16;
    std::vector<int> options{std::min(kLargest, (batch + teams - 1) / teams)};
    while (options.back() > 1) options.push_back((options.back() + 1) / 2);
    return options;
}

std::vector<Names> offloadOptions(const std::optional<Names>& wanted) {
    if (wanted) return {*wanted};
    std::vector<Names> subsets{{}};
    for (const char* name : {"activations", "optimizer", "weights"}) {
        for (Names subset : std::vector(subsets)) {
            subset.emplace_back(name);
            subsets.push_back(subset);
        }
    }
    return subsets;
}

}  // namespace

std::vector<Strategy> allowedStrategies(const ParallelSettings& settings, int ranks, int blocks, int batch) {
    std::vector<Strategy> strategies{Strategy()};
    const auto vary = [&](const auto& optionsFor, const auto& apply) {
        for (Strategy strategy : std::exchange(strategies, {})) {
            for (const auto& option : optionsFor(strategy)) {
                apply(strategy, option);
                strategies.push_back(strategy);
            }
        }
    };
    vary([&](const Strategy&) { return settings.stage ? std::vector{*settings.stage} : std::vector{0, 1, 2, 3}; },
         [](Strategy& strategy, int stage) { strategy.stage = stage; });
    vary([&](const Strategy&) { return checkpointingOptions(settings.checkpointing, blocks); },
         [](Strategy& strategy, auto counts) { std::tie(strategy.plainBlocks, strategy.selectiveBlocks) = counts; });
    vary([&](const Strategy&) { return sequenceOptions(settings.sequence, ranks); },
         [](Strategy& strategy, int size) { strategy.sequence = size; });
    vary(
        [&](const Strategy& strategy) {
            return microBatchOptions(settings.microBatch, ranks / strategy.sequence, batch);
        },
        [](Strategy& strategy, int size) { strategy.microBatch = size; });
    vary([&](const Strategy&) { return offloadOptions(settings.offload); },
         [](Strategy& strategy, const Names& names) {
             strategy.offloadOptimizer = std::ranges::count(names, "optimizer") > 0;
             strategy.offloadWeights = std::ranges::count(names, "weights") > 0;
             strategy.offloadActivations = std::ranges::count(names, "activations") > 0;
         });
    // Only checkpointed blocks have activations to offload.
    if (!settings.offload) {
        std::erase_if(strategies,
                      [&](const Strategy& each) { return each.offloadActivations && each.plainBlocks == blocks; });
    }
    return strategies;
}

PlanOption optionOf(const Strategy& strategy, int blocks) {
    constexpr std::array kModes{"none", "selective", "full"};
    std::map<std::string, int> counts;
    for (int block = 0; block < blocks; ++block)
        ++counts[kModes.at(static_cast<std::size_t>(strategy.checkpointing(block)))];
    Names offload;
    if (strategy.offloadOptimizer) offload.emplace_back("optimizer");
    if (strategy.offloadWeights) offload.emplace_back("weights");
    if (strategy.offloadActivations) offload.emplace_back("activations");
    return {.stage = strategy.stage,
            .checkpointing = counts.size() == 1 ? Json(counts.begin()->first) : Json(counts),
            .offload = offload,
            .sequence = strategy.sequence,
            .microBatch = strategy.microBatch};
}

Json toSettings(const Strategy& strategy, int blocks) {
    const PlanOption option = optionOf(strategy, blocks);
    return {{"stage", option.stage},
            {"checkpointing", option.checkpointing},
            {"offload", option.offload},
            {"sequence", option.sequence},
            {"micro_batch", option.microBatch}};
}

}  // namespace danlu
