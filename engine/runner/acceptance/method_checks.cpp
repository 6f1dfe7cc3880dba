#include "models/catalogue.h"
#include "plan/report.h"
#include "runner/acceptance/outcome.h"

namespace danlu::acceptance {
namespace {

struct MethodTrial {
    std::string name;
    Recipe recipe;
};

std::vector<MethodTrial> methodTrials(at::ScalarType halfType) {
    constexpr int kRank = 4;
    constexpr int kSamples = 3;
    Strategy sharded{.stage = 3};
    sharded.checkpointAll(Checkpointing::Selective);
    const auto adapted = [&](const Strategy& strategy, Precision precision, int rank, AdapterKind kind) {
        return Recipe{
            .strategy = strategy, .precision = precision, .loraRank = rank, .samples = kSamples, .adapter = kind};
    };
    // A high multiplier makes it find a rate within these few steps.
    const auto withProdigy = [&](const Strategy& strategy) {
        return Recipe{.strategy = strategy,
                      .loraRank = kRank,
                      .samples = kSamples,
                      .steps = 4,
                      .learningRate = 10,
                      .optimizer = OptimizerKind::Prodigy};
    };
    return {
        {"lokr", adapted(sharded, {halfType}, AdapterSettings::kWholeRank, AdapterKind::Lokr)},
        {"lokr-low-rank+nf4", adapted({}, {halfType, BaseFormat::Nf4Blocks}, kRank, AdapterKind::Lokr)},
        {"dora", adapted(sharded, {halfType}, kRank, AdapterKind::Dora)},
        {"dora+int8+8bit", adapted({}, {halfType, BaseFormat::Int8Rows, Products::EightBit}, kRank, AdapterKind::Dora)},
        {"prodigy", withProdigy({.stage = 2})},
        {"prodigy+offload", withProdigy({.stage = 3, .offloadOptimizer = true})}};
}

std::vector<MethodTrial> routingTrials(at::ScalarType halfType) {
    Recipe split{.strategy = {.stage = 3, .sequence = 2, .microBatch = 2}, .route = {.skipping = 0.5}};
    split.strategy.checkpointAll(Checkpointing::Selective);
    return {{"routing+split", split}, {"routing", {.precision = {halfType}, .loraRank = 4, .route = split.route}}};
}

Check checkOf(const MethodTrial& trial, const Family& family, const Testbed& testbed) {
    const auto [network, build] = family.specimens({true, testbed.scratch}).trained.front();
    const auto run = [&testbed, build = build, recipe = trial.recipe] {
        const Specimen specimen = build();
        Recipe plain = recipe;
        plain.strategy = {};
        plain.precision.compute = at::kFloat;
        const Outcome outcome = tryRecipe(specimen, testbed.pool(testbed.onFirstDevice(2)), recipe);
        return verdictOn(distancesBetween(outcome, tryRecipe(specimen, testbed.referencePool(), plain)),
                         recipe.precision.compute, testbed);
    };
    const std::string name =
        c10::str("methods/", family.name, "/", network, "/", trial.name, "/", precisionName(trial.recipe.precision));
    return {"sharding", name, run, family.name};
}

void addReplayChecks(Checks& checks, const Testbed& testbed, const Family& family) {
    const Specimens specimens = family.specimens({true, testbed.scratch});
    for (const auto& [network, build] : specimens.trained) {
        const auto run = [&testbed, build = build] {
            return verdictOnReplay(build(), testbed.pool(testbed.onFirstDevice(1)), testbed);
        };
        checks.push_back({"sharding", c10::str("replay/", family.name, "/", network), run, family.name});
    }
}

}  // namespace

void addMethodChecks(Checks& checks, const Testbed& testbed) {
    // Their arithmetic is the same in every network, so the families take turns.
    for (std::size_t turn = 0; const MethodTrial& trial : methodTrials(testbed.halfType()))
        checks.push_back(checkOf(trial, allFamilies()[turn++ % allFamilies().size()], testbed));
    // So is a route's, but not every family can have one.
    for (const MethodTrial& trial : routingTrials(testbed.halfType()))
        checks.push_back(checkOf(trial, allFamilies().front(), testbed));
    if (!testbed.hasGpus()) return;
    for (const Family& family : allFamilies()) addReplayChecks(checks, testbed, family);
}

}  // namespace danlu::acceptance
