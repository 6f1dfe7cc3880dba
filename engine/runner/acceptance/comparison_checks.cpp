#include "models/catalogue.h"
#include "plan/report.h"
#include "plan/strategies.h"
#include "runner/acceptance/outcome.h"
#include "runner/probes/link_probe.h"
#include "runner/probes/self_test.h"

namespace danlu::acceptance {
namespace {

constexpr int kComparedLoraRank = 8;

/// A specimen with the CPU's outcomes in fp32, which several checks in a row share. It goes with the last of them.
class Comparison {
public:
    Comparison(std::function<Specimen()> build, const Testbed& testbed)
        : m_build(std::move(build)), m_testbed(&testbed) {}

    Json distances(const PoolOptions& pool, Recipe recipe) {
        if (!m_specimen) m_specimen = m_build();
        if (!m_specimen->splitsSequence) recipe.strategy.sequence = 1;
        const std::pair key(recipe.loraRank, recipe.precision.base);
        if (!m_references.contains(key)) {
            const Recipe plain{{}, {at::kFloat, recipe.precision.base}, recipe.loraRank, recipe.samples};
            m_references[key] = tryRecipe(*m_specimen, m_testbed->referencePool(), plain);
        }
        return distancesBetween(tryRecipe(*m_specimen, pool, recipe), m_references.at(key));
    }

private:
    std::function<Specimen()> m_build;
    const Testbed* m_testbed;
    std::optional<Specimen> m_specimen;
    std::map<std::pair<int, BaseFormat>, Outcome> m_references;
};

std::string nameOf(const Precision& precision) {
    return c10::str(precisionName(precision),
                    precision.base == BaseFormat::Dense ? "" : "+" + danlu::nameOf(precision.base),
                    precision.products == Products::Same ? "" : "+8bit");
}

/// A CPU is many times slower in 16 bits than in fp32, so there those types get the short sizes.
SpecimenScale scaleFor(const Testbed& testbed, at::ScalarType type) {
    return {testbed.isShort || (!testbed.hasGpus() && type != at::kFloat), testbed.scratch};
}

void addTrained(Checks& checks, const Testbed& testbed, const std::string& family, const std::string& name,
                const std::function<Specimen()>& build, std::span<const Precision> precisions) {
    const auto comparison = std::make_shared<Comparison>(build, testbed);
    for (const Precision& precision : precisions) {
        const auto run = [&testbed, comparison, precision] {
            const PoolOptions pool = testbed.pool(testbed.onFirstDevice(1));
            Recipe recipe{{.microBatch = 2}, precision};
            Json distances;
            if (precision.base == BaseFormat::Dense) distances["full"] = comparison->distances(pool, recipe);
            recipe.loraRank = kComparedLoraRank;
            recipe.strategy.checkpointAll(Checkpointing::Selective);
            distances["lora"] = comparison->distances(pool, recipe);
            return verdictOn(distances, precision, testbed);
        };
        checks.push_back({"model", c10::str(family, "/", name, "/", nameOf(precision)), run, family});
    }
}

void addCoder(Checks& checks, const Testbed& testbed, const std::string& family, const std::string& name,
              const std::function<Coder()>& build, std::span<const Precision> precisions) {
    const auto shared = std::make_shared<std::pair<Coder, Tensor>>();
    for (const Precision& precision : precisions) {
        if (precision.base != BaseFormat::Dense) continue;
        const at::ScalarType type = precision.compute;
        const auto run = [&testbed, build, shared, type] {
            const auto resultOn = [&](const PoolOptions& pool, at::ScalarType as) {
                Tensor result;
                RankPool(pool).run([&](Rank& rank) { result = shared->first({rank.device, as}).to(at::kCPU); });
                return result;
            };
            auto& [coder, reference] = *shared;
            if (!coder) coder = build();
            if (!reference.defined()) reference = resultOn(testbed.referencePool(), at::kFloat);
            const Tensor result = resultOn(testbed.pool(testbed.onFirstDevice(1)), type);
            return verdictOn({{"result", relativeDistance(result, reference)}}, type, testbed);
        };
        checks.push_back({"model", c10::str(family, "/", name, "/", nameOf({type})), run, family});
    }
}

/// One network of a family, and the plans that it is tried under.
struct PlanTrial {
    const Family* family;
    std::size_t network = 0;
    std::vector<SelfTestPlan> plans;
    /// Whether a plan is right does not depend on the size, so only the checks of the link have the full one.
    bool isShort = true;
};

void addPlans(Checks& checks, const Testbed& testbed, const std::string& group, int ranks,
              const std::function<PoolOptions()>& pool, const PlanTrial& trial) {
    const auto [network, build] = trial.family->specimens({trial.isShort, testbed.scratch}).trained.at(trial.network);
    const auto comparison = std::make_shared<Comparison>(build, testbed);
    for (const SelfTestPlan& plan : trial.plans) {
        const Strategy& strategy = plan.strategy;
        const auto run = [&testbed, comparison, pool, plan, ranks] {
            // One more than the ranks, so that some of them are left without a sample.
            const Recipe recipe{plan.strategy, plan.precision, plan.loraRank, ranks + 1};
            return verdictOn(comparison->distances(pool(), recipe), plan.precision, testbed);
        };
        const std::string name =
            c10::str(group, "/", trial.family->name, "/", network, "/stage-", strategy.stage,
                     strategy.offloadWeights ? "+offload" : "", strategy.shards.empty() ? "" : "+unequal", "/",
                     plan.loraRank > 0 ? "lora" : "full", "/", nameOf(plan.precision));
        checks.push_back({group == "nccl" ? "link" : "sharding", name, run, trial.family->name});
    }
}

/// As for cards that differ: the first rank has the smallest shard and the most samples.
std::vector<SelfTestPlan> unequalPlans(int ranks, at::ScalarType halfType) {
    Strategy strategy{.stage = 1, .microBatch = 2, .shards = Shares(ranks, 3), .samples = Shares(ranks, 1)};
    strategy.shards.front() = 1;
    strategy.samples.front() = 2;
    Strategy sharded = strategy;
    sharded.stage = 3;
    sharded.checkpointAll(Checkpointing::Selective);
    return {{strategy, {}, 0}, {sharded, {halfType}, kComparedLoraRank}};
}

/// Every network of the catalogue under every plan. In a short run they take the plans in turn, one each.
std::vector<PlanTrial> shardingTrials(const Testbed& testbed) {
    const std::vector<SelfTestPlan> plans = selfTestPlans(2, testbed.halfType());
    std::vector<PlanTrial> trials;
    for (const Family& family : allFamilies()) {
        const std::size_t networks = family.specimens({true, testbed.scratch}).trained.size();
        for (std::size_t network = 0; network < networks; ++network) {
            const bool takesAll = !testbed.isShort || trials.empty();
            trials.push_back({&family, network, takesAll ? plans : std::vector{plans[trials.size() % plans.size()]}});
        }
    }
    return trials;
}

}  // namespace

void addModelChecks(Checks& checks, const Testbed& testbed) {
    std::map<bool, std::vector<Precision>> byShortness;
    for (const at::ScalarType type : testbed.types()) byShortness[scaleFor(testbed, type).isShort].push_back({type});
    byShortness[scaleFor(testbed, testbed.halfType()).isShort].push_back({testbed.halfType(), BaseFormat::Fp8Rows});
    const std::vector<Precision> further = furtherPrecisions(testbed.halfType());
    for (std::size_t turn = 0; const Family& family : allFamilies()) {
        // In a short run the families take these in turn, one each.
        auto ofFamily = byShortness;
        std::vector<Precision>& inHalf = ofFamily[scaleFor(testbed, testbed.halfType()).isShort];
        if (testbed.isShort) {
            inHalf.push_back(further[turn++ % further.size()]);
        } else {
            inHalf.insert(inHalf.end(), further.begin(), further.end());
        }
        for (const auto& [isShort, precisions] : ofFamily) {
            const auto [trained, coders] = family.specimens({isShort, testbed.scratch});
            for (const auto& [name, build] : trained) addTrained(checks, testbed, family.name, name, build, precisions);
            for (const auto& [name, build] : coders) addCoder(checks, testbed, family.name, name, build, precisions);
        }
    }
}

void addShardingChecks(Checks& checks, const Testbed& testbed) {
    const auto pair = [&testbed] { return testbed.pool(testbed.onFirstDevice(2)); };
    for (const PlanTrial& trial : shardingTrials(testbed)) addPlans(checks, testbed, "two-ranks", 2, pair, trial);
    addPlans(checks, testbed, "two-ranks", 2, pair, {&allFamilies().front(), 0, unequalPlans(2, testbed.halfType())});

    // As a job would find them, but on NCCL even if there is one card, or if a job would fall back to direct copies.
    // NCCL refuses two ranks on one card.
    const bool shares = std::ranges::any_of(testbed.ranks, [](const RankDevice& rank) { return rank.sharers > 1; });
    const auto all = [&testbed, shares] {
        PoolOptions pool = testbed.pool(shares ? testbed.onFirstDevice(1) : testbed.devices);
        if (testbed.hasGpus()) pool.transport = PoolOptions::Transport::Nccl;
        pool.connectsAlone = true;
        return pool;
    };
    checks.push_back({"link", "link", [&testbed, all, pair]() -> Json {
                          RankPool pool(testbed.hasGpus() ? all() : pair());
                          return {{"passed", true}, {"link_bytes_per_second", std::llround(measureLink(pool))}};
                      }});
    if (!testbed.hasGpus()) return;
    const int ranks = shares ? 1 : static_cast<int>(testbed.ranks.size());
    addPlans(checks, testbed, "nccl", ranks, all,
             {&allFamilies().front(), 0, selfTestPlans(ranks, testbed.halfType()), testbed.isShort});
    addPlans(checks, testbed, "nccl", ranks, all,
             {&allFamilies().front(), 0, unequalPlans(ranks, testbed.halfType()), testbed.isShort});
}

}  // namespace danlu::acceptance
