#include <set>

#include "conformance/miniature.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "plan/report.h"
#include "plan/strategies.h"
#include "runner/acceptance/outcome.h"
#include "runner/probes/self_test.h"
#include "support/suite.h"

namespace danlu::test {

/// Every miniature under every plan and precision on simulated cards, against one CPU rank in fp32. The comparison is
/// the one that `selftest --full` makes on real cards.
class ConformancePlansTests : public QObject {
    Q_OBJECT

    using Recipe = acceptance::Recipe;

    static constexpr int kLoraRank = 3;
    /// No number of ranks from 2 to 4 divides it.
    static constexpr int kSamples = 5;
    static constexpr double kRate = 1e-3;
    /// AdamW's first step moves each weight by the rate. The miniatures' weights can move by this much in 16 bits too,
    /// where a smaller step would be mostly rounding.
    static constexpr double kRepresentableRate = 0x1p-8;

    /// A miniature's network, on random samples of its dataset's largest and smallest size.
    class Subject {
    public:
        explicit Subject(const Miniature& miniature) {
            SmallJob job;
            JobSetup setup = JobSetup::from(job.settings(miniature.describe(job.scratch())));
            const SampleSet samples = collectSamples(setup.job, *setup.model);
            const Bucket largest = samples.largest().bucket;
            const std::shared_ptr<const Model> model = std::move(setup.model);
            m_specimen = specimenOf(model, model->placeholder(largest, samples.captions()));
            for (const Sample& sample : samples.training) {
                if (sample.bucket != largest)
                    m_specimen.otherPlaceholder = model->placeholder(sample.bucket, samples.captions());
            }
        }

        /// Fails the test where the outcome is further than the tolerance from one fp32 rank on that base.
        void compare(const PoolOptions& ranks, Recipe recipe, double tolerance, BaseFormat base = BaseFormat::Dense) {
            if (!m_specimen.splitsSequence) recipe.strategy.sequence = 1;
            recipe.samples = kSamples;
            recipe.steps = std::max(recipe.steps, 2);
            const bool roundsSteps = recipe.loraRank == 0 && recipe.precision.compute != at::kFloat;
            const double rate = recipe.learningRate = roundsSteps ? kRepresentableRate : kRate;
            const std::tuple key(recipe.loraRank, recipe.steps, base, rate);
            if (!m_references.contains(key)) {
                m_references[key] =
                    tryRecipe(m_specimen, cpuRanks(1),
                              Recipe{{}, {at::kFloat, base}, recipe.loraRank, kSamples, recipe.steps, rate});
            }
            Json distances = distancesBetween(tryRecipe(m_specimen, ranks, recipe), m_references.at(key));
            const std::string subject = c10::str(
                ranks.devices.size(), " ranks, LoRA rank ", recipe.loraRank, ", ", precisionName(recipe.precision),
                " on a ", nameOf(recipe.precision.base), " base with ", nameOf(recipe.precision.products),
                " products: ", distances.dump(), " ", toSettings(recipe.strategy, 4).dump());
            // In 8 or 16 bits, the worst weight's gradient of so narrow a network is mostly rounding. Their norm is
            // compared.
            if (recipe.precision.compute != at::kFloat || recipe.precision.products != Products::Same)
                distances.erase("gradients");
            for (const Json& distance : distances) QVERIFY2(distance.get<double>() <= tolerance, subject.c_str());
        }

    private:
        Specimen m_specimen;
        std::map<std::tuple<int, int, BaseFormat, double>, acceptance::Outcome> m_references;
    };

    /// Each stage meets each way of checkpointing in the first 12, and again with the other method in the next 12.
    /// The ranks and the other levers take turns.
    static std::vector<std::pair<int, Recipe>> systematicPlans(int count) {
        std::vector<std::pair<int, Recipe>> plans;
        for (int plan = 0; plan < count; ++plan) {
            Strategy strategy = strategyOf(plan / 3 % 4, static_cast<Checkpointing>(plan % 3));
            const int ranks = std::array{2, 3, 4, 2, 1, 3, 4}.at(plan % 7);
            strategy.microBatch = 1 + plan / 2 % 3;
            strategy.offloadOptimizer = plan % 5 < 2;
            strategy.offloadActivations = plan % 3 > 0 && plan % 4 < 2;
            strategy.offloadWeights = plan % 12 > 9;
            if (ranks % 2 == 0 && plan % 5 < 3) strategy.sequence = plan % 5 == 1 ? 2 : ranks;
            plans.emplace_back(ranks, Recipe{strategy, {}, (plan + plan / 12) % 2 * kLoraRank});
        }
        return plans;
    }

    static std::pair<int, Recipe> randomPlan(int seed) {
        Dice dice(seed);
        const int ranks = std::array{2, 3, 4, 4}.at(dice.below(4));
        const auto toss = [&] { return dice.below(2) == 1; };
        Strategy strategy{seed / 2 % 4, dice.below(3), dice.below(3),      toss(),
                          toss(),       toss(),        1 << dice.below(3), dice.between(1, 3)};
        while (ranks % strategy.sequence != 0) strategy.sequence /= 2;
        return {ranks, Recipe{strategy, {}, seed % 2 * kLoraRank}};
    }

private Q_SLOTS:
    static void everyFamilyHasAMiniatureAndSpecimens() {
        std::set<std::string> covered;
        for (const Miniature& miniature : allMiniatures()) {
            SmallJob job;
            covered.insert(JobSetup::from(job.settings(miniature.describe(job.scratch()))).model->files().family);
        }
        for (const Family& family : allFamilies()) {
            QVERIFY2(covered.contains(family.name), family.name.c_str());
            QVERIFY2(family.specimens && !family.specimens({true, {}}).trained.empty(), family.name.c_str());
        }
    }

    static void everyPlanFollowsOneRank_data() { addMiniatureRows(); }
    static void everyPlanFollowsOneRank() {
        Subject subject(currentMiniature());
        std::vector<std::pair<int, Recipe>> plans = systematicPlans(currentMiniature().isThorough ? 24 : 12);
        const int randomPlans = wantsLongTests() ? 200 : currentMiniature().isThorough ? 8 : 0;
        for (int seed = 0; seed < randomPlans; ++seed) plans.push_back(randomPlan(seed));
        for (const auto& [ranks, recipe] : plans) subject.compare(simulatedRanks(ranks), recipe, kParityTolerance);
    }

    /// Wan takes them all, and the others one each.
    static void unequalSharesFollowOneRank_data() { addMiniatureRows(); }
    static void unequalSharesFollowOneRank() {
        Subject subject(currentMiniature());
        const std::vector<std::pair<int, Recipe>> plans = systematicPlans(12);
        const std::size_t turn =
            std::ranges::find(allMiniatures(), currentMiniature().name, &Miniature::name) - allMiniatures().begin();
        for (std::size_t index = 0; index < plans.size(); ++index) {
            const bool isOwn = index == plans.size() - 1 - turn % 9;
            if (!isOwn && !wantsLongTests() && currentMiniature().name != "wan") continue;
            auto [ranks, recipe] = plans[index];
            Strategy& strategy = recipe.strategy;
            strategy.shards = index % 2 == 0 ? Shares{1, 7, 0, 3} : Shares{5, 2, 2, 0};
            strategy.shards.resize(ranks);
            strategy.samples = index % 4 < 2 ? Shares{40, 100, 0, 70} : Shares{100, 0, 60, 60};
            strategy.samples.resize(strategy.sequence == 1 ? ranks : 0);
            subject.compare(simulatedRanks(ranks), recipe, kParityTolerance);
        }
    }

    static void tenStepsStayOnCourse_data() { addMiniatureRows(); }
    static void tenStepsStayOnCourse() {
        Subject subject(currentMiniature());
        for (const int loraRank : {kLoraRank, 0}) {
            const Recipe recipe{.strategy = strategyOf(3, Checkpointing::Selective), .loraRank = loraRank, .steps = 10};
            subject.compare(cpuRanks(2), recipe, kParityTolerance);
        }
    }

    static void everyStageStaysOnCourseOnUpToThreeRanks() {
        Subject subject(*std::ranges::find(allMiniatures(), "wan", &Miniature::name));
        for (int plan = 0; plan < 2 * 3 * 4 * 3; ++plan) {
            Strategy strategy = strategyOf(plan / 3 % 4, static_cast<Checkpointing>(plan % 3));
            strategy.microBatch = 1 + plan % 2;
            const Recipe recipe{.strategy = strategy, .loraRank = plan / 36 * kLoraRank, .steps = 10};
            subject.compare(cpuRanks(1 + plan / 12 % 3), recipe, kParityTolerance);
        }
    }

    /// Wan takes them all, and the others one each. Widened products must follow one rank as any plan
    /// does.
    static void everyQuantisedBaseFollowsOneRank_data() { addMiniatureRows(); }
    static void everyQuantisedBaseFollowsOneRank() {
        Subject subject(currentMiniature());
        const std::vector<Precision> precisions = furtherPrecisions(at::kFloat);
        const std::size_t turn =
            std::ranges::find(allMiniatures(), currentMiniature().name, &Miniature::name) - allMiniatures().begin();
        for (std::size_t index = 0; index < precisions.size(); ++index) {
            if (!wantsLongTests() && currentMiniature().name != "wan" && index != turn % precisions.size()) continue;
            Recipe recipe{strategyOf(3, static_cast<Checkpointing>((index + 1) % 3)), precisions[index], kLoraRank};
            recipe.strategy.sequence = 2;
            recipe.strategy.offloadWeights = index % 2 == 1;
            subject.compare(simulatedRanks(2), recipe,
                            kParityTolerance + acceptance::toleranceOfProducts(recipe.precision),
                            recipe.precision.base);
        }
    }

    static void everyPrecisionStaysClose_data() { addMiniatureRows(); }
    static void everyPrecisionStaysClose() {
        Subject subject(currentMiniature());
        for (const at::ScalarType type : {at::kBFloat16, at::kHalf}) {
            for (const SelfTestPlan& plan : selfTestPlans(2, type)) {
                if (plan.precision.compute == at::kFloat) continue;
                const Recipe recipe{plan.strategy, plan.precision, plan.loraRank > 0 ? kLoraRank : 0};
                subject.compare(simulatedRanks(2), recipe, 0.03, plan.precision.base);
                // Rounding the weights alone moves that one miniature by 7%.
                if (plan.precision.base != BaseFormat::Dense && currentMiniature().name != "wan i2v")
                    subject.compare(simulatedRanks(2), recipe, 0.05);
            }
        }
    }
};

const Suite<ConformancePlansTests> kConformancePlansSuite;

}  // namespace danlu::test

#include "conformance_plans_test.moc"
