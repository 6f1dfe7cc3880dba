#include "conformance/miniature.h"
#include "helpers/training_checks.h"
#include "runner/acceptance/outcome.h"
#include "runner/probes/self_test.h"
#include "support/suite.h"

namespace danlu::test {

/// LoKr, DoRA and Prodigy on every miniature. The other suites try every plan with LoRA and AdamW, so here the
/// miniatures take the plans in turn.
class ConformanceMethodsTests : public QObject {
    Q_OBJECT

    static double highest(const Json& bytes) { return std::ranges::max(bytes.get<std::vector<double>>()); }

private Q_SLOTS:
    static void eachFollowsOneRank_data() { addMiniatureRows(); }
    static void eachFollowsOneRank() {
        const Specimen specimen = currentSpecimen();
        const int lokrRank = currentIndex() % 2 == 0 ? AdapterSettings::kWholeRank : 2;
        const std::vector<acceptance::Recipe> recipes{
            {.loraRank = lokrRank, .samples = 3, .steps = 2, .learningRate = 1e-3, .adapter = AdapterKind::Lokr},
            {.loraRank = 3, .samples = 3, .steps = 2, .learningRate = 1e-3, .adapter = AdapterKind::Dora},
            {.loraRank = 3, .samples = 3, .steps = 3, .learningRate = 30, .optimizer = OptimizerKind::Prodigy}};
        for (int turn = currentIndex(); const acceptance::Recipe& plain : recipes) {
            acceptance::Recipe recipe = plain;
            recipe.strategy = strategyOf(turn % 4, static_cast<Checkpointing>(turn % 3));
            recipe.strategy.microBatch = 1 + turn % 2;
            recipe.strategy.offloadOptimizer = turn % 5 < 3;
            recipe.strategy.offloadWeights = turn % 7 < 3;
            recipe.strategy.sequence = specimen.splitsSequence && turn % 5 % 2 == 0 ? 2 : 1;
            const Json distances = distancesBetween(tryRecipe(specimen, simulatedRanks(2), recipe),
                                                    tryRecipe(specimen, cpuRanks(1), plain));
            for (const Json& distance : distances)
                QVERIFY2(distance.get<double>() <= kParityTolerance, c10::str(turn, " ", distances.dump()).c_str());
            ++turn;
        }
    }

    /// HunyuanVideo splits its fused layers both ways.
    static void bothKindsTrainOnEveryQuantisedBase_data() {
        QTest::addColumn<int>("miniature");
        QTest::newRow("hunyuan") << static_cast<int>(std::ranges::find(allMiniatures(), "hunyuan", &Miniature::name) -
                                                     allMiniatures().begin());
    }
    static void bothKindsTrainOnEveryQuantisedBase() {
        const Specimen specimen = currentSpecimen();
        for (const Precision& precision : furtherPrecisions(at::kBFloat16)) {
            for (const AdapterKind kind : {AdapterKind::Lokr, AdapterKind::Dora}) {
                const acceptance::Recipe recipe{.strategy = strategyOf(3, Checkpointing::Selective),
                                                .precision = precision,
                                                .loraRank = 3,
                                                .adapter = kind};
                const acceptance::Recipe plain{
                    .precision = {at::kFloat, precision.base}, .loraRank = 3, .adapter = kind};
                Json distances = distancesBetween(tryRecipe(specimen, simulatedRanks(2), recipe),
                                                  tryRecipe(specimen, cpuRanks(1), plain));
                // As in the suite of plans, the norm of such narrow layers' gradients is compared, not each one.
                distances.erase("gradients");
                for (const Json& distance : distances)
                    VERIFY_AT_MOST(distance.get<double>(), 0.03 + acceptance::toleranceOfProducts(precision));
            }
        }
    }

    static void memoryIsPredictedAndTheExportHoldsWhatWasLearnt_data() { addMiniatureRows(); }
    static void memoryIsPredictedAndTheExportHoldsWhatWasLearnt() {
        const Miniature& miniature = currentMiniature();
        for (int turn = currentIndex(); const std::string method : {"lokr", "dora"}) {
            // A variant that differs from another miniature in a few layers takes one of the two.
            if (++turn % 2 == 0 && !miniature.isThorough) continue;
            SmallJob job;
            Dice dice(turn);
            Assignments settings = miniature.describe(job.scratch());
            if (miniature.vary) settings = settings + miniature.vary(job.scratch(), dice);
            settings = settings + Assignments{"train.method=" + method,  "train.steps=1",        "train.batch=2",
                                              "train.schedule=constant", "train.warmup_steps=0", "validation.samples=1",
                                              "validation.every=1",      "validation.epochs=0",  "export.from=last"};
            trainOnCards(
                job, 2,
                settings + Assignments{"train.learning_rate=0.02", "parallel.stage=" + dice.pick({"0", "2", "3"}),
                                       "parallel.checkpointing=" + dice.pick({"none", "selective", "full"})});

            // Validation always draws the same noise, and Prodigy's first step is a millionth, so a second job measures
            // the export that it is given.
            const fs::path exported = JobFolder(job.output()).exported();
            const bool isAdapter = !CheckpointFolder(exported).adapters().empty();
            const auto learnt = job.column("validation", "loss").back().get<double>();
            const Json rehearsal = job.events("rehearsal").at(0);
            const auto verifyPrediction = [&](const Json& phases, const Json& step) {
                const Json& figures = phases.at("train");
                const double measured = std::max(highest(figures.at("peak_bytes")), highest(step.at("peak_bytes")));
                VERIFY_AT_MOST(std::abs(highest(figures.at("predicted_bytes")) / measured - 1), 0.05);
            };
            verifyPrediction(rehearsal.at("phases"), job.events("step").at(0));

            const fs::path kept = job.scratch() / "learnt";
            fs::rename(exported, kept);
            fs::remove_all(job.output());
            trainOnCards(job, 1,
                         settings + Assignments{(isAdapter ? "train.initial_lora=" : "model.path=") + kept.string(),
                                                "train.optimizer=prodigy", "train.learning_rate=0.01"});
            VERIFY_AT_MOST(std::abs(job.column("validation", "loss").back().get<double>() / learnt - 1), 1e-5);
            verifyPrediction(job.events("rehearsal").at(0).at("phases"), job.events("step").at(0));
        }
    }
};

const Suite<ConformanceMethodsTests> kConformanceMethodsSuite;

}  // namespace danlu::test

#include "conformance_methods_test.moc"
