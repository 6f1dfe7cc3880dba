#include <sys/stat.h>

#include <QTest>
#include <cmath>
#include <fstream>

#include "app/draft/next_jobs.h"
#include "app/jobs/remedy.h"
#include "base/error.h"
#include "helpers/fixtures.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class MonitorTests : public QObject {
    Q_OBJECT

    LocalHost m_host;

private Q_SLOTS:
    void theEngineSaysWhichPartFollows() {
        Scratch scratch;
        WrittenJob job(scratch / "job", 10);
        job.write("started", RunStarted{.part = TrainablePart{.name = "rhythm", .next = "pitch"}});
        job.write("finished", Json::object());
        job.die();
        const JobMonitor monitor(m_host, job.folder().root());
        QVERIFY(!monitor.mayPredictTokens());
        QVERIFY(followUpOf(monitor).value().values.at("train.part") == "pitch");
    }

    void aVoiceOfTheFirstReleaseIsStillFollowedByItsTimbre() {
        const Scratch scratch;
        fs::copy(sourceFolder() / "tests/formats/jobs-1", scratch.path(), fs::copy_options::recursive);
        const JobMonitor monitor(m_host, scratch / "voice");
        QVERIFY(monitor.mayPredictTokens());
        const FollowUp next = followUpOf(monitor).value();
        QCOMPARE(next.title, "Train the timbre next...");
        QVERIFY(next.values.at("train.part") == "flow");
    }

    void aResumeTakesBackWhatCameAfterItsCheckpoint() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 10);
        job.start(0);
        for (int step = 1; step <= 4; ++step) job.step(step, 1.0);
        job.preview(2, 0, 0);
        job.preview(4, 0, 0);
        job.write("checkpoint", {{"step", 2}});
        job.die();
        JobMonitor monitor(m_host, job.folder().root());
        QCOMPARE(monitor.status(), JobStatus::Interrupted);
        QCOMPARE(monitor.progress().savedStep, 2);

        job.start(2);
        job.step(3, 4.0);
        monitor.poll();
        QCOMPARE(monitor.status(), JobStatus::Running);
        QCOMPARE(monitor.progress().loss.points().size(), 3);
        QCOMPARE(monitor.progress().smoothedLoss.points().back().value, 3.0);  // Two thirds of the way from 1 to 4.
        QCOMPARE(monitor.progress().previews.at(0).size(), 1);
    }

    void aLossThatIsNotFiniteLeavesAGapButNoMarkOnTheSmoothedCurve() {
        JobProgress progress;
        int step = 0;
        for (const double loss : {qQNaN(), 0.5, qQNaN()}) progress.apply({StepFinished{.step = ++step, .loss = loss}});
        QVERIFY(std::isnan(progress.loss.points().back().value));
        QCOMPARE(progress.smoothedLoss.points().back().value, 0.5);
    }

    void damagedAndUnknownEventsAreSkipped() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 10);
        job.write("step", {{"step", "one"}, {"loss", 0.5}});
        job.write("from_the_future", {{"step", 5}});
        job.step(1, 0.5);
        const JobMonitor monitor(m_host, job.folder().root());
        QCOMPARE(monitor.progress().loss.points().size(), 1);
        QCOMPARE(monitor.progress().step, 1);
    }

    void warningsBelongToTheirRunEvenAroundItsStart() {
        JobProgress progress;
        const std::vector<JobEvent> events{Warned{{"old"}},      RunStopped(), Warned{{"early"}},   RunStarted(),
                                           Warned{{"repeated"}}, RunStarted(), Warned{{"repeated"}}};
        for (const JobEvent& event : events) progress.apply({event});
        QCOMPARE(progress.warnings, (std::vector<Message>{{"early"}, {"repeated"}}));
    }

    void timeLeftIgnoresThePauseBeforeAResume() {
        JobProgress progress;
        progress.apply({RunStarted{0, 14}});
        progress.apply({StepFinished{1}, 10});
        progress.apply({RunStarted{1, 14}});
        QVERIFY(!progress.secondsLeft());
        for (const int step : {2, 3, 4}) progress.apply({StepFinished{step}, 5000.0 + 3 * step});
        QCOMPARE(progress.secondsLeft().value(), 30.0);
    }

    void theRehearsalGivesTheTimeLeftUntilStepsDo() {
        JobProgress progress;
        progress.apply({RunStarted{4, 14}});
        progress.apply({Rehearsed{.predictedStepSeconds = 1, .stepSeconds = 6}});
        QCOMPARE(progress.secondsLeft().value(), 60.0);
        progress.apply({StepFinished{.step = 5, .seconds = 2}});
        QCOMPARE(progress.secondsLeft().value(), 18.0);
        progress.apply({RunStarted{5, 14}});
        QVERIFY(!progress.secondsLeft());
    }

    void theEnginesWordOnTheMediumGoesBeforeAGuessFromTheSettings() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 10);
        JobMonitor monitor(m_host, job.folder().root());
        QCOMPARE(monitor.medium(), Medium::Video);
        job.write("started", {{"medium", "voice"}});
        monitor.poll();
        QCOMPARE(monitor.medium(), Medium::Voice);
    }

    void aFailureIsOfferedTheRemedyOfItsCategory_data() {
        using enum Remedy::Kind;
        QTest::addColumn<Remedy::Kind>("kind");
        for (const char* code : {"text_encoding_unknown", "held_out_takes_all", "no_bucket_keeps", "list_unknown",
                                 "texts_too_large", "splits_damaged", "dataset_missing", "captions_expected"})
            QTest::newRow(code) << ShowDataset;
        for (const char* code : {"disk_too_small", "write_failed"}) QTest::newRow(code) << FreeSpace;
        for (const char* code : {"loss_stays_not_finite", "rank_stalled"}) QTest::newRow(code) << Resume;
        for (const char* code : {"out_of_memory_at_leanest", "from_the_future"}) QTest::newRow(code) << EditCopy;
    }

    void aFailureIsOfferedTheRemedyOfItsCategory() {
        QFETCH(Remedy::Kind, kind);
        Scratch scratch;
        WrittenJob job(scratch / "job", 10);
        scratch.write("job/job.toml", "train.learning_rate = 0.5");
        const Json faster{{"settings", {{"parallel.stage", 0}}}, {"reason", Message{"plan.faster_without"}}};
        job.write("plan", {{"fits", true}, {"advice", Json::array({faster})}});
        QCOMPARE(remedyForFailure(JobMonitor(m_host, job.folder().root()), {QTest::currentDataTag()}).value().kind,
                 kind);
    }

    void anEngineThatEndsBeforeItsRunIsAFailure_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("code");
        QTest::newRow("with a reason") << R"(echo '{"event": "error", "code": "setting_missing"}'; exit 2)"
                                       << "setting_missing";
        QTest::newRow("without one") << "echo 'cannot load a library' >&2; exit 127" << "engine_died";
    }

    void anEngineThatEndsBeforeItsRunIsAFailure() {
        QFETCH(QString, script);
        QFETCH(QString, code);
        const Scratch scratch;
        const ScriptedEngine engine(script.toStdString());
        WrittenJob job(scratch / "job", 10);
        job.start(0);
        job.write("stopped", {{"step", 0}});
        job.die();
        JobMonitor monitor(m_host, job.folder().root());
        monitor.launch();
        QTRY_COMPARE_WITH_TIMEOUT(monitor.status(), JobStatus::Failed, kPatience);
        QCOMPARE(monitor.progress().error.value().code, code.toStdString());
        QCOMPARE(JobMonitor(m_host, job.folder().root()).progress().error.value().code, code.toStdString());
    }

    void aLongRunIsReadInSlicesAndAHalfWrittenLineWaitsForItsEnd() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 4000);
        job.start(0);
        for (int step = 1; step <= 3000; ++step) job.step(step, 1.0);
        job.die();
        std::ofstream events(job.folder().events(), std::ios::app);
        // NOLINTNEXTLINE(modernize-raw-string-literal): moc misreads a raw string with an odd number of quotes.
        events << "{\"event\": \"step\", \"st" << std::flush;
        JobMonitor monitor(m_host, job.folder().root());
        QCOMPARE(monitor.status(), JobStatus::Loading);
        QTRY_COMPARE_WITH_TIMEOUT(monitor.status(), JobStatus::Interrupted, kPatience);
        QCOMPARE(monitor.progress().step, 3000);
        events << "ep\": 3001, \"loss\": 1}\n" << std::flush;
        monitor.poll();
        QCOMPARE(monitor.progress().step, 3001);
    }

    void theEngineLeavesTheDesktopsScopeWhereThereIsOne() {
        Scratch scratch;
        const ScriptedEngine engine(R"(echo "$SCOPE" > "$here/partial"; mv "$here/partial" "$here/scope")");
        fs::permissions(
            scratch.write("systemd-run",
                          "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done\nshift\nSCOPE=own exec \"$@\""),
            fs::perms::owner_all);
        makeFolder(scratch / "systemd");
        QCOMPARE(::mknod((scratch / "systemd/private").c_str(), S_IFSOCK | S_IRUSR, 0), 0);
        const ScopedVariable runtime("XDG_RUNTIME_DIR", scratch.path().c_str());
        const ScopedVariable path("PATH", (scratch.path().string() + ":/usr/bin:/bin").c_str());
        JobMonitor(m_host, WrittenJob(scratch / "job", 10).folder().root()).launch();
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(engine.file("scope")), kPatience);
        QCOMPARE(readFile(engine.file("scope")), "own\n");
    }

    void aMissingEngineIsReportedAtOnce() {
        const Scratch scratch;
        const ScopedVariable engine("DANLU_CLI", (scratch / "absent").c_str());
        const WrittenJob job(scratch / "job", 10);
        JobMonitor monitor(m_host, job.folder().root());
        QVERIFY_THROWS_EXCEPTION(Error, monitor.launch());
        QCOMPARE(monitor.status(), JobStatus::NotStarted);
    }
};

const Suite<MonitorTests> kMonitorSuite;

}  // namespace danlu::test

#include "monitor_test.moc"
