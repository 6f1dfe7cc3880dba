#include "base/installation.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "support/suite.h"

namespace danlu::test {

/// The four ways in which the Python trainers are known to fail.
class FourFailuresTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static double distanceFromOneRank(const Settings& settings, int ranks) {
        const SmallJob plain;
        plain.train({"parallel.devices=cpu:1"});
        fs::remove_all(cacheFolder());
        const SmallJob sharded;
        Settings all = settings;
        all.push_back("parallel.devices=cpu:" + std::to_string(ranks));
        sharded.train(all, [&](JobSetup&, PoolOptions& pool) { pool = simulatedRanks(ranks); });
        return distance(sharded.state(6), plain.state(6));
    }

private Q_SLOTS:
    /// Nine frames are three chunks for the VAE, and LoRA leaves the base frozen during recomputation.
    static void wanAtStageThreeWithCheckpointingAFrozenBaseAndMultiChunkClips() {
        VERIFY_AT_MOST(distanceFromOneRank({"parallel.stage=3", "parallel.checkpointing=full"}, 2), kParityTolerance);
    }

    static void aStepThatOverflowsFitsWithCheckpointingInUnderHalfTheMemory() {
        RandomWan wan(Json{{"num_layers", 10}});
        wan.buckets = {{5, 20, 20}, {5, 20, 20}};
        const std::unique_ptr<Session> roomy = wan.start(cpuRanks(2), {.stage = 3});
        const double loss = roomy->step(wan.batch(1), 0).loss();
        PoolOptions capped = cpuRanks(2);
        capped.capacities.assign(2, roomy->peakBytes()[0] / 2);
        QCOMPARE(failureOf([&] { wan.start(capped, {.stage = 3})->step(wan.batch(1), 0); }).code, "out_of_memory");
        QCOMPARE(wan.start(capped, strategyOf(3, Checkpointing::Full))->step(wan.batch(1), 0).loss(), loss);
    }

    /// One team of ranks draws the image while the other has a clip.
    static void imagesAndClipsMixedAtStageThreeWithSequenceSplit() {
        VERIFY_AT_MOST(distanceFromOneRank({"parallel.stage=3", "parallel.sequence=2"}, 4), kParityTolerance);
    }

    /// Validation, previews and saves between steps, with weights that exist only while they are gathered.
    static void trainValidatePreviewSaveAndTrainAgainAtStageThreeWithFullOffload() {
        const Settings common{"validation.samples=1", "validation.every=2", "train.method=full", "train.steps=4"};
        const SmallJob plain;
        plain.train(common);

        fs::remove_all(cacheFolder());
        const SmallJob lean;
        Settings settings{"parallel.devices=cpu:4",
                          "parallel.stage=3",
                          "parallel.checkpointing=selective",
                          "parallel.sequence=2",
                          "preview.every=2",
                          R"(preview.prompts=["a", "b", "c"])",
                          R"(parallel.offload=["optimizer", "weights", "activations"])"};
        settings.insert(settings.end(), common.begin(), common.end());
        lean.train(settings, [](JobSetup&, PoolOptions& pool) { pool = simulatedRanks(4); });

        QCOMPARE(lean.column("warning", "message"), Json::array());
        QCOMPARE(lean.events("preview").size(), 9U);
        VERIFY_AT_MOST(distance(lean.state(4), plain.state(4)), kParityTolerance);
        QCOMPARE(lean.column("validation", "step"), Json({0, 2, 4}));
        VERIFY_AT_MOST(std::abs(lean.column("validation", "loss")[2].get<double>() /
                                    plain.column("validation", "loss")[2].get<double>() -
                                1),
                       kParityTolerance);
        const Tensor exported = openModel({lean.output() / "export"})->trainable().weights->tensor("proj_out.weight");
        QVERIFY(exported.equal(lean.state(4).at("weights.proj_out.weight")));
    }
};

const Suite<FourFailuresTests> kFourFailuresSuite;

}  // namespace danlu::test

#include "four_failures_test.moc"
