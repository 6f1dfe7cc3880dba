#include "base/installation.h"
#include "helpers/plan_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "prepare/cache_entry.h"
#include "simulator/simulator.h"
#include "support/suite.h"

namespace danlu::test {

/// Faults injected into whole jobs.
class RecoveryTests : public QObject {
    Q_OBJECT

    static void onSimulator(JobSetup& /*setup*/, PoolOptions& pool) { pool = simulatedRanks(2); }

    /// As if another program took memory on the second card.
    static void shrinkAfterStep(SmallJob& job, int step) {
        job.listener = [step, done = false](const Json& event) mutable {
            if (event["event"] != "step" || event["step"] != step || std::exchange(done, true)) return;
            simulator::setCapacity(1, event["peak_bytes"][1].get<std::int64_t>() * 95 / 100);
        };
    }

    static void poisonCachedLatents(int files) {
        for (const fs::directory_entry& entry : fs::directory_iterator(cacheFolder() / "encoded")) {
            if (!entry.path().filename().string().starts_with("media-") || files-- <= 0) continue;
            saveCacheEntry(entry.path(),
                           {{"latents", loadCacheEntry(entry.path()).at("latents").clone().fill_(std::nan(""))}});
        }
    }

    static Json folderNames(const fs::path& folder) {
        std::set<std::string> names;
        for (const fs::directory_entry& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
        return names;
    }

private Q_SLOTS:
    static void cleanup() { fs::remove_all(cacheFolder()); }

    static void runningOutOfMemoryMovesToALeanerPlan() {
        const std::vector<std::string> settings{"train.batch=8", "train.save_every=0", "parallel.stage=1"};
        const SmallJob roomy;
        roomy.train(settings);
        SmallJob job;
        shrinkAfterStep(job, 3);
        job.train(settings, onSimulator);

        QCOMPARE(job.column("warning", "code").at(0), "out_of_memory_replanned");
        QCOMPARE(job.column("step", "step"), Json({1, 2, 3, 4, 5, 6}));
        for (const Json& stage : job.column("plan", "stage")) QCOMPARE(stage, 1);
        VERIFY_AT_MOST(distance(job.state(6), roomy.state(6)), kParityTolerance);
    }

    static void runningOutOfMemoryGivesUpTheTapesFirst() {
        const std::vector<std::string> settings{"train.precision=fp32", "parallel.replay=on", "parallel.sequence=1",
                                                "parallel.host_memory=8GiB"};
        const SmallJob roomy;
        roomy.train(settings);

        // The second card is left with room for the plan, and with none for its tapes.
        SmallJob job;
        job.listener = [&job, done = false](const Json& event) mutable {
            if (event["event"] != "step" || std::exchange(done, true)) return;
            simulator::setCapacity(1, job.column("plan", "peak_bytes")[0][1].get<std::int64_t>() * 105 / 100);
        };
        job.train(settings, [](JobSetup& setup, PoolOptions& pool) {
            pool = simulatedRanks(2);
            for (RankDevice& device : setup.devices) {
                device.kind = RankDevice::Kind::Gpu;
                device.sharers = 1;
                device.budgetBytes = std::int64_t{8} << 30;
            }
        });
        QCOMPARE(job.column("warning", "code"), Json({"out_of_memory_replanned"}));
        const std::vector<Json> plans = job.events("plan");
        QVERIFY(givesReason(plans.front(), "plan.replay") && !givesReason(plans.back(), "plan.replay"));
        QCOMPARE(plans.back().at("peak_bytes"), plans.front().at("peak_bytes"));
        QCOMPARE(job.column("step", "step"), Json({1, 2, 3, 4, 5, 6}));
        VERIFY_AT_MOST(distance(job.state(6), roomy.state(6)), kParityTolerance);
    }

    /// Widening 8-bit moments makes the update this job's peak.
    static void runningOutOfMemoryInTheUpdateGoesBackToTheCheckpoint() {
        const std::vector<std::string> settings{"train.method=full", "train.optimizer=adamw8bit", "data.frames=1",
                                                "train.batch=1",     "parallel.stage=0",          "model.path=starter"};
        const SmallJob roomy;
        roomy.train(settings);
        SmallJob job;
        shrinkAfterStep(job, 3);
        job.train(settings, onSimulator);
        QCOMPARE(job.column("started", "from_step"), Json({0, 2}));
        QCOMPARE(job.column("step", "step"), Json({1, 2, 3, 3, 4, 5, 6}));
        VERIFY_AT_MOST(distance(job.state(6), roomy.state(6)), kParityTolerance);
    }

    static void aWrongPredictionIsFoundBeforeTheFirstStep() {
        SmallJob job;
        job.listener = [done = false](const Json& event) mutable {
            if (event["event"] != "plan" || std::exchange(done, true)) return;
            simulator::setCapacity(1, event["peak_bytes"][1].get<std::int64_t>() * 95 / 100);
        };
        job.train({"train.batch=8"}, onSimulator);
        QCOMPARE(job.column("warning", "code").at(0), "out_of_memory_replanned");
        QVERIFY(job.events("plan").back().at("time") <= job.events("rehearsal").at(0).at("time"));
        QCOMPARE(job.column("step", "step"), Json({1, 2, 3, 4, 5, 6}));
    }

    static void aRehearsalThatEatsIntoTheAllowancesPlansAgain() {
        const std::vector<std::string> settings{"train.batch=8", "train.steps=1", "train.precision=fp32"};
        const SmallJob roomy;
        roomy.train(settings);
        const std::int64_t peak = roomy.column("plan", "peak_bytes")[0][0];

        // Cards with just enough for that plan, on one of which a library keeps a workspace that no plan knows of.
        Tensor workspace;
        const SmallJob job;
        job.train(settings, [&](JobSetup& setup, PoolOptions& pool) {
            pool = simulatedRanks(2);
            for (RankDevice& device : setup.devices) device.kind = RankDevice::Kind::Gpu;
            const std::int64_t needed = Budget{setup.devices}.neededBytes(peak * 102 / 100);
            for (RankDevice& device : setup.devices) device.budgetBytes = needed;
            setup.job.parallel.hostMemory = "8GiB";
            workspace = at::empty({peak / 8}, at::dtype(at::kByte).device(simulator::device(1)));
        });
        QCOMPARE(job.column("warning", "code"), Json({"rehearsal_replanned"}));
        QCOMPARE(job.column("plan", "peak_bytes")[0][0], peak);
        VERIFY_AT_MOST(job.column("step", "peak_bytes")[0][1].get<std::int64_t>(), 1.03 * static_cast<double>(peak));
        VERIFY_AT_MOST(distance(job.state(1), roomy.state(1)), kParityTolerance);
    }

    static void keysThatTheUserSetAreNotGivenUp() {
        SmallJob job;
        shrinkAfterStep(job, 3);
        const Message failure = failureOf([&] {
            job.train({"train.batch=8", "parallel.stage=0", "parallel.checkpointing=none", "parallel.offload=[]",
                       "parallel.sequence=1", "parallel.micro_batch=4"},
                      onSimulator);
        });
        QCOMPARE(failure.code, "out_of_memory_at_leanest");
        QCOMPARE(job.column("checkpoint", "step"), Json({2, 3}));
    }

    static void aBadSampleIsNamedAndItsStepsAreSkipped() {
        SmallJob().train({"train.steps=1"});
        poisonCachedLatents(1);
        const SmallJob job;
        job.train({"train.batch=2", "train.steps=4"});
        const std::vector<Json> warnings = job.events("warning");
        QCOMPARE(warnings.size(), 2U);
        QCOMPARE(warnings[0].at("arguments").at("samples").size(), 1U);
        QCOMPARE(warnings[0].at("arguments").at("samples"), warnings[1].at("arguments").at("samples"));
        QCOMPARE(std::ranges::count(job.column("step", "loss"), Json()), 2);
        QCOMPARE(job.events("finished").size(), 1U);
    }

    static void persistentBadStepsEndTheRunAtTheLastGoodCheckpoint() {
        const SmallJob job;
        job.train({"train.steps=2"});
        poisonCachedLatents(4);
        QCOMPARE(failureOf([&] { job.train({"train.steps=50"}); }).code, "loss_stays_not_finite");
        QCOMPARE(failureOf([&] { job.train({"train.steps=6"}); }).code, "loss_stays_not_finite");
        QCOMPARE(folderNames(job.output() / "checkpoints"), Json({"step-2"}));
    }

    static void weightsThatAreNotNumbersAreNeverSaved() {
        const std::unique_ptr<Session> session = RandomWan().start(cpuRanks(2), {.stage = 3});
        const Scratch scratch;
        const Message failure = failureOf([&] {
            session->run([&](Rank& rank, Trainer& trainer) {
                if (rank.index() == 1)
                    trainer.optimizer().state().shards().back().state.at("weights").load().fill_(std::nan(""));
                if (const auto writer = handOverTrainingState(scratch.path(), trainer, rank)) writer->commit();
            });
        });
        QCOMPARE(failure.code, "weights_not_finite");
        QVERIFY(fs::is_empty(scratch.path()));
    }

    static void aDamagedCheckpointFallsBackToTheOneBefore_data() {
        QTest::addColumn<QString>("file");
        for (const char* file : {"state.safetensors", "checkpoint.json"}) QTest::newRow(file) << file;
    }

    static void aDamagedCheckpointFallsBackToTheOneBefore() {
        QFETCH(const QString, file);
        const SmallJob job;
        job.train();
        const TensorMap expected = job.state(6);
        const fs::path damaged = job.output() / "checkpoints/step-6" / file.toStdString();
        std::string bytes = readFile(damaged);
        bytes[bytes.size() - 100] ^= 1;
        writeFileAtomically(damaged, bytes);
        job.train();
        QCOMPARE(job.column("started", "from_step"), Json({0, 4}));
        QCOMPARE(job.column("warning", "code"), Json({"checkpoint_damaged"}));
        QCOMPARE(distance(job.state(6), expected), 0.0);
    }

    static void theNewestAndTheBestCheckpointsAreKept() {
        const SmallJob job;
        std::vector<std::string> settings{"train.keep_checkpoints=2", "train.save_every=1", "validation.samples=1",
                                          "train.method=full", "train.steps=3"};
        job.train(settings);
        // At this rate the loss rises again.
        settings.insert(settings.end(), {"train.steps=6", "train.learning_rate=1"});
        job.train(settings);
        std::vector<Json> measured = job.events("validation");
        measured.erase(measured.begin());
        const int best =
            std::ranges::min(measured, {}, [](const Json& event) { return event.at("loss").get<double>(); }).at("step");
        QVERIFY(best < 5);
        QCOMPARE(folderNames(job.output() / "checkpoints"), Json({"step-" + std::to_string(best), "step-5", "step-6"}));
    }

    static void aCacheThatIsClearedInMidRunIsMadeAgain() {
        const SmallJob straight;
        straight.train();
        SmallJob job;
        job.listener = [](const Json& event) {
            if (event["event"] == "step" && event["step"] == 3) fs::remove_all(cacheFolder());
        };
        job.train();
        QCOMPARE(distance(job.state(6), straight.state(6)), 0.0);
    }

    static void aFailedPreviewDoesNotEndTheRun() {
        SmallJob job;
        job.scratch().write("out/previews", "a file in the folder's place");
        job.train({"preview.every=3"});
        QCOMPARE(job.column("warning", "code"), Json({"preview_failed", "preview_failed", "preview_failed"}));
        QCOMPARE(job.column("finished", "step"), Json({6}));
    }

    static void twoRunsCannotShareAFolder() {
        const SmallJob job;
        const JobLock running{JobFolder(job.output())};
        QCOMPARE(failureOf([&] { job.train(); }).code, "job_running");
    }
};

const Suite<RecoveryTests> kRecoverySuite;

}  // namespace danlu::test

#include "recovery_test.moc"
