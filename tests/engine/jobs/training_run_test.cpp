#include "base/installation.h"
#include "helpers/encoder_checks.h"

#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "support/suite.h"

namespace danlu::test {

/// Whole jobs, from a folder of clips to an export.
class TrainingRunTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static void sendAfterStep(SmallJob& job, int step, const Command& command) {
        job.listener = [folder = JobFolder(job.output()), step, command](const Json& event) {
            if (event["event"] == "step" && event["step"] == step) folder.send(command);
        };
    }

private Q_SLOTS:
    static void resumingGivesTheUninterruptedRunBitForBit_data() {
        QTest::addColumn<QStringList>("settings");
        QTest::newRow("LoRA") << QStringList{"parallel.stage=3", "train.schedule=cosine", "train.caption_dropout=0.3"};
        QTest::newRow("full, fp16, EMA, 8-bit")
            << QStringList{"train.method=full", "parallel.stage=1", "train.precision=fp16", "train.ema_decay=0.9",
                           "train.optimizer=adamw8bit"};
    }

    static void resumingGivesTheUninterruptedRunBitForBit() {
        QFETCH(const QStringList, settings);
        Settings assignments;
        for (const QString& setting : settings) assignments.push_back(setting.toStdString());
        const SmallJob straight;
        straight.train(assignments);

        SmallJob interrupted;
        sendAfterStep(interrupted, 3, {Command::Kind::Stop});
        interrupted.train(assignments);
        QCOMPARE(interrupted.column("stopped", "step"), Json({3}));
        fs::remove_all(cacheFolder());
        interrupted.train(assignments);

        QCOMPARE(interrupted.column("started", "from_step"), Json({0, 3}));
        QCOMPARE(interrupted.column("step", "loss"), straight.column("step", "loss"));
        QCOMPARE(distance(interrupted.state(6), straight.state(6)), 0.0);
        QVERIFY(interrupted.events("warning").empty());
    }

    static void theLargestBucketIsRehearsedBeforeTheFirstStep() {
        const SmallJob job;
        job.train({"parallel.stage=3", "train.batch=4", "model.path=starter"});
        const Json rehearsal = job.events("rehearsal").at(0);
        const double predicted = rehearsal.at("predicted_bytes");
        VERIFY_AT_MOST(std::abs(predicted / rehearsal.at("peak_bytes")[0].get<double>() - 1), 0.05);
        QVERIFY(rehearsal.at("step_seconds") > 0);
    }

    static void aJobWithAGoalKeepsItsBatchOnOtherHardware() {
        const SmallJob job;
        JobFile file = job.settings({"goal=subject", "parallel.devices=cpu:3", "train.steps=1"});
        file.erase("train.batch");
        writeFileAtomically(job.file(), file.toToml());
        job.train();
        QCOMPARE(JobSetup::from(job.settings({"parallel.devices=cpu:2"})).job.draws.batch, 6);
        QCOMPARE(JobSetup::from(job.settings({"parallel.devices=cpu:2", "output=other"})).job.draws.batch, 4);
    }

    static void aJobContinuesUnderAnotherPlan() {
        const SmallJob straight;
        straight.train({"parallel.devices=cpu:1"});
        const SmallJob moved;
        moved.train({"train.steps=2", "parallel.stage=1"});
        moved.train({"parallel.devices=cpu:3", "parallel.stage=3", "parallel.offload=optimizer"});
        VERIFY_AT_MOST(distance(moved.state(6), straight.state(6)), kParityTolerance);
    }

    /// tests/formats holds what releases wrote. Its files are never made again.
    static void aCheckpointOfFormatOneResumesWhole() {
        const SmallJob job;
        makeFolder(job.output());
        fs::copy(sourceFolder() / "tests/formats/checkpoints-1", job.output() / "checkpoints",
                 fs::copy_options::recursive);
        job.train({"train.steps=3", "train.learning_rate=0"});
        QCOMPARE(job.column("started", "from_step"), Json({2}));
        TensorMap weights = job.state(2);
        std::erase_if(weights, [](const auto& entry) { return !entry.first.starts_with("weights."); });
        QCOMPARE(distance(job.state(3), weights), 0.0);
    }

    static void changesTakeEffectOrAreRefusedByName() {
        SmallJob job;
        job.train({"train.steps=2"});
        const std::string before = readFile(JobFolder(job.output()).jobFile());
        const Message rank = failureOf([&] { job.train({"train.lora_rank=8"}); });
        QCOMPARE(rank.arguments.at("key"), "train.lora_rank");
        QCOMPARE(failureOf([&] { job.train({"model.path=starter"}); }).code, "resume_other_model");
        QCOMPARE(readFile(JobFolder(job.output()).jobFile()), before);

        job.scratch().write("data/a.txt", "another caption");
        job.train({"train.steps=3", "train.learning_rate=0"});
        QCOMPARE(job.column("warning", "code"), Json({"dataset_changed"}));
        const std::string weight = "weights.blocks.0.attn1.to_q.lora_B.weight";
        QVERIFY(job.state(3).at(weight).equal(job.state(2).at(weight)));
    }

    static void theJobFolderHoldsDefaultsButNotThePlannersChoices() {
        const SmallJob job;
        job.train({"train.steps=1"});
        const JobFile stored = JobFile::read(JobFolder(job.output()).jobFile());
        QCOMPARE(stored.at("data.path"), job.data().string());
        QCOMPARE(stored.at("train.precision"), "fp32");
        QVERIFY(stored.has("train.learning_rate") && !stored.has("parallel.stage") &&
                !stored.has("parallel.micro_batch"));
    }

    static void commandsSavePreviewAndChangePrompts() {
        SmallJob job;
        job.listener = [folder = JobFolder(job.output())](const Json& event) {
            if (event["event"] != "step") return;
            if (event["step"] == 1) folder.send({Command::Kind::Save});
            if (event["step"] == 2) folder.send({Command::Kind::Preview});
            if (event["step"] == 3) folder.send({Command::Kind::Prompts, {"new"}});
        };
        job.train({"train.save_every=0", "train.steps=4"});
        QCOMPARE(job.column("checkpoint", "path"), Json::array({"checkpoints/step-1", "checkpoints/step-4"}));
        QCOMPARE(job.column("preview", "prompt"), Json::array({"a red circle a", "new"}));
        QCOMPARE(job.column("preview", "step"), Json({2, 3}));
    }

    static void epochsTargetsAndTheMovingAverage() {
        SmallJob job;
        const JobFile file = job.settings(
            {"train.epochs=2", R"(train.lora_targets=["ffn", "k"])", "train.ema_decay=0.3", "train.save_every=1"});
        job.scratch().write("job.toml", file.toToml());
        job.train();
        // Eight samples in batches of three.
        QCOMPARE(job.column("finished", "step"), Json({3}));

        const TensorMap exported = loadSafetensors(job.output() / "export/adapter.safetensors");
        // Two blocks, with two feed-forward layers and two keys each.
        QCOMPARE(exported.size(), 2U * 4 * 2);
        Tensor average = at::zeros({});
        for (int step = 1; step <= 3; ++step) {
            const double decay = std::array{2.0 / 11, 3.0 / 12, 0.3}.at(step - 1);
            average = decay * average + (1 - decay) * job.state(step).at("weights.blocks.1.ffn.net.2.lora_B.weight");
        }
        // Alpha is half the rank.
        VERIFY_AT_MOST(largestError(exported.at("diffusion_model.blocks.1.ffn.2.lora_B.weight"), average / 2), 1e-8);
    }

    static void theUsersOwnFilesAreNeverLost() {
        SmallJob job;
        job.scratch().write("out/export/film.mp4", "mine");
        QCOMPARE(failureOf([&] { job.train(); }).code, "output_in_use");
        fs::rename(job.output() / "export", job.output() / "films");

        job.scratch().write("out/job.toml", "# my notes\n");
        job.scratch().write("out/commands/mine.json", "{}");
        job.train({"train.steps=1"});
        job.scratch().write("out/export/first.safetensors", "a copy");
        job.train({"train.steps=2"});
        QCOMPARE(readFile(job.output() / "job.original.toml"), "# my notes\n");
        QVERIFY(fs::exists(job.output() / "commands/mine.json") &&
                fs::exists(job.output() / "export/first.safetensors"));
    }

    static void aJobContinuesFromAnExistingLora() {
        const SmallJob first;
        first.train();
        const fs::path adapter = first.output() / "export/adapter.safetensors";
        const SmallJob second;
        const std::string initial = "train.initial_lora=" + adapter.string();
        QCOMPARE(failureOf([&] { second.train({initial, "train.lora_rank=2"}); }).code, "initial_lora_differs");
        second.train({initial, "train.lora_alpha=16", "train.steps=1", "train.learning_rate=0"});
        VERIFY_AT_MOST(
            distance(loadSafetensors(second.output() / "export/adapter.safetensors"), loadSafetensors(adapter)), 1e-6);
    }
};

const Suite<TrainingRunTests> kTrainingRunSuite;

}  // namespace danlu::test

#include "training_run_test.moc"
