#include <algorithm>

#include "conformance/miniature.h"
#include "helpers/training_checks.h"
#include "support/suite.h"

namespace danlu::test {

/// A routed job of each family that can have one, under a weighted loss and preservation.
class ConformanceRoutingTests : public QObject {
    Q_OBJECT

    static Assignments settingsOf(SmallJob& job) {
        Assignments model = currentMiniature().describe(job.scratch());
        // Beside a miniature's own few bytes, a card's rounding of each tensor would count.
        Dice dice(1);
        for (const std::string& wider : currentMiniature().vary(job.scratch(), dice)) {
            if (wider.starts_with("model.")) model.push_back(wider);
        }
        return model + Assignments{"train.token_routing=0.5", "train.routing_margin=0",    "train.steps=2",
                                   "train.batch=2",           "train.learning_rate=0.003", "train.warmup_steps=0",
                                   "train.schedule=constant", "train.trigger_word=ohwx",   "train.preservation=2",
                                   "data.weight=0.5"};
    }

private Q_SLOTS:
    static void everyPlanDrawsTheSameTokensWithinItsPredictedMemory_data() {
        QTest::addColumn<int>("miniature");
        for (const char* name : {"wan ti2v", "wan t2v experts", "hunyuan", "zimage", "krea2"}) {
            const auto found = std::ranges::find(allMiniatures(), name, &Miniature::name);
            QTest::newRow(name) << static_cast<int>(found - allMiniatures().begin());
        }
    }

    static void everyPlanDrawsTheSameTokensWithinItsPredictedMemory() {
        SmallJob job;
        const Assignments settings = settingsOf(job);
        trainOnCards(job, 1, settings + Assignments{"parallel.micro_batch=1", "parallel.checkpointing=none"});
        const std::vector<Json> plain = job.events("step");
        const TensorMap learnt = job.state(2);
        const Json rehearsed = job.events("rehearsal").at(0).at("phases").at("train");
        const double peak =
            std::max(rehearsed.at("peak_bytes")[0].get<double>(), plain.front().at("peak_bytes")[0].get<double>());
        VERIFY_AT_MOST(std::abs(rehearsed.at("predicted_bytes")[0].get<double>() / peak - 1), 0.05);
        fs::rename(job.output(), job.scratch() / "plain");

        trainOnCards(job, 2,
                     settings + Assignments{"train.steps=1", "parallel.stage=1", "parallel.sequence=1",
                                            "parallel.checkpointing=selective"});
        trainOnCards(job, 2,
                     settings + Assignments{"parallel.stage=3", "parallel.sequence=2", "parallel.checkpointing=full",
                                            "parallel.micro_batch=2",
                                            "parallel.offload=['weights', 'optimizer', 'activations']"});
        const std::vector<Json> resumed = job.events("step");
        QCOMPARE(resumed.size(), plain.size());
        for (std::size_t step = 0; step < plain.size(); ++step) {
            for (const char* key : {"loss", "grad_norm"}) {
                VERIFY_AT_MOST(std::abs(resumed[step].at(key).get<double>() / plain[step].at(key).get<double>() - 1),
                               kParityTolerance);
            }
        }
        VERIFY_AT_MOST(distance(job.state(2), learnt), kParityTolerance);
    }
};

const Suite<ConformanceRoutingTests> kConformanceRoutingSuite;

}  // namespace danlu::test

#include "conformance_routing_test.moc"
