#include "helpers/training_checks.h"
#include "helpers/voice_job.h"
#include "runner/inference_session.h"
#include "runner/sampling.h"
#include "support/suite.h"

namespace danlu::test {

class TasksTests : public QObject {
    Q_OBJECT

    static void makeJobOf(SmallJob& job, const QString& medium) {
        if (medium == "voice") writeVoiceJob(job.scratch(), 2);
        if (medium != "text") return;
        JobFile file(job.scratch().path());
        file.fill({{"output", "out"},
                   {"model.path", goldenFile("text_model").string()},
                   {"data.path", goldenFile("text_training/chats.jsonl").string()},
                   {"validation.share", 0},
                   {"preview.max_tokens", 6}});
        job.scratch().write("job.toml", file.toToml());
    }

private Q_SLOTS:
    static void aPreviewIsWhatTheSampleCommandMakes_data() {
        QTest::addColumn<QString>("medium");
        QTest::addColumn<QString>("preview");
        QTest::addColumn<QString>("result");
        QTest::addColumn<QString>("exported");
        QTest::newRow("video") << "video" << "step-000000-0.mp4" << "export/adapter.safetensors"
                               << "adapter.safetensors";
        QTest::newRow("voice") << "voice" << "step-000000-0.wav" << "export" << "llm.pt";
        QTest::newRow("text") << "text" << "step-000000-0.txt" << "export" << "adapter_config.json";
    }

    /// An adapter has no effect before its first step, so the first preview is the base model's.
    static void aPreviewIsWhatTheSampleCommandMakes() {
        const QFETCH(QString, medium);
        const QFETCH(QString, preview);
        const QFETCH(QString, result);
        const QFETCH(QString, exported);
        SmallJob job;
        makeJobOf(job, medium);
        // Sums are rounded differently with another number of threads, so the job gets as many as the command takes.
        job.train({"train.steps=1", "parallel.devices=cpu:1", "preview.every=1", R"(preview.prompts=["the fox"])"},
                  [](JobSetup& setup, PoolOptions& pool) {
                      pool = PoolOptions::forDevices(setup.devices, setup.machine.cores);
                  });
        QVERIFY(job.column("started", "medium") == Json::array({medium.toStdString()}));
        QVERIFY(job.column("finished", "path") == Json::array({result.toStdString()}));
        QVERIFY(fs::exists(job.output() / "export" / exported.toStdString()));

        const fs::path sampled = job.scratch() / preview.toStdString();
        sampleToFile(
            {.settings = JobFile::read(job.output() / "job.toml"), .output = sampled, .jobFolder = job.output()},
            [](std::int64_t /*done*/, std::int64_t /*total*/) {});
        QVERIFY(readFile(sampled) == readFile(job.output() / "previews" / preview.toStdString()));
    }

    static void aTextPreviewReportsProgressAsItGoes() {
        SmallJob job;
        makeJobOf(job, "text");
        JobFile settings = job.settings({R"(preview.prompts=["the fox"])", "parallel.devices=cpu:1"});
        std::vector<std::int64_t> done;
        sampleToFile({std::move(settings), job.scratch() / "reply.txt"}, [&](std::int64_t passes, std::int64_t total) {
            QCOMPARE(total, 6);
            done.push_back(passes);
        });
        QVERIFY(done.size() > 1 && std::ranges::is_sorted(done));
        QCOMPARE(done.front(), 0);
        QCOMPARE(std::ranges::count(done, 6), 1);
    }

    static void askingForTheBestWithoutValidationIsPointedOut() {
        const auto warns = [](const QString& medium, const std::string& assignment) {
            SmallJob job;
            makeJobOf(job, medium);
            job.train({"train.steps=1", "parallel.devices=cpu:1", "preview.every=0", assignment});
            return std::ranges::count(job.column("warning", "code"), Json("export_needs_validation")) == 1;
        };
        QVERIFY(warns("text", "export.from=best"));
        // CosyVoice takes the best by default, so the user has asked for nothing that cannot be had.
        QVERIFY(!warns("voice", "export.from=best"));
        QVERIFY(warns("voice", "export.from=average"));
    }

    static void aSessionHoldsWeightsOnlyWhileItRuns() {
        const SmallJob job;
        const JobSetup setup = JobSetup::from(job.settings());
        InferenceSession session(*setup.model, {.devices = "cpu:1"});
        std::int64_t weights = 0;
        session.run([&](Rank& rank, Executor& /*executor*/) { weights = rank.liveBytes(); });
        QVERIFY(weights > 0);
        // Encoders have the device to themselves between runs.
        std::int64_t left = -1;
        session.pool().run([&](Rank& rank) { left = rank.liveBytes(); });
        QCOMPARE(left, 0);
    }
};

const Suite<TasksTests> kTasksSuite;

}  // namespace danlu::test

#include "tasks_test.moc"
