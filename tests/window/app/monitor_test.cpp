#include <sys/stat.h>

#include <QTest>
#include <cmath>
#include <fstream>

#include "base/error.h"
#include "helpers/fixtures.h"
#include "support/suite.h"

namespace danlu::test {

class MonitorTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aResumeTakesBackWhatCameAfterItsCheckpoint() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 10);
        job.start(0);
        for (int step = 1; step <= 4; ++step) job.step(step, 1.0);
        job.preview(2, 0, 0);
        job.preview(4, 0, 0);
        job.write("checkpoint", {{"step", 2}});
        job.die();
        JobMonitor monitor(job.folder().root());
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
        progress.apply({{"event", "step"}, {"step", 1}, {"loss", nullptr}});
        progress.apply({{"event", "step"}, {"step", 2}, {"loss", 0.5}});
        progress.apply({{"event", "step"}, {"step", 3}, {"loss", nullptr}});
        QVERIFY(std::isnan(progress.loss.points().back().value));
        QCOMPARE(progress.smoothedLoss.points().back().value, 0.5);
    }

    void damagedAndUnknownEventsAreSkipped() {
        JobProgress progress;
        QTest::ignoreMessage(QtWarningMsg, QRegularExpression("damaged event"));
        progress.apply({{"event", "step"}, {"step", "one"}});
        progress.apply({{"event", "from_the_future"}, {"step", 5}});
        progress.apply({{"event", "step"}, {"step", 1}, {"loss", 0.5}});
        QCOMPARE(progress.loss.points().size(), 1);
        QCOMPARE(progress.step, 1);
    }

    void warningsBelongToTheirRunEvenAroundItsStart() {
        JobProgress progress;
        const auto warn = [&](const char* code) { progress.apply({{"event", "warning"}, {"code", code}}); };
        warn("old");
        progress.apply({{"event", "stopped"}});
        warn("early");
        progress.apply({{"event", "started"}});
        warn("repeated");
        progress.apply({{"event", "started"}});
        warn("repeated");
        QCOMPARE(progress.warnings, (std::vector<Message>{{"early"}, {"repeated"}}));
    }

    void timeLeftIgnoresThePauseBeforeAResume() {
        JobProgress progress;
        progress.apply({{"event", "started"}, {"from_step", 0}, {"steps", 14}});
        progress.apply({{"event", "step"}, {"step", 1}, {"time", 10}});
        progress.apply({{"event", "started"}, {"from_step", 1}, {"steps", 14}});
        QVERIFY(!progress.secondsLeft());
        for (const int step : {2, 3, 4}) progress.apply({{"event", "step"}, {"step", step}, {"time", 5000 + 3 * step}});
        QCOMPARE(progress.secondsLeft().value(), 30.0);
    }

    void theRehearsalGivesTheTimeLeftUntilStepsDo() {
        JobProgress progress;
        progress.apply({{"event", "started"}, {"from_step", 4}, {"steps", 14}});
        progress.apply({{"event", "rehearsal"}, {"predicted_step_seconds", 1}, {"step_seconds", 6}});
        QCOMPARE(progress.secondsLeft().value(), 60.0);
        progress.apply({{"event", "step"}, {"step", 5}, {"seconds", 2}});
        QCOMPARE(progress.secondsLeft().value(), 18.0);
        progress.apply({{"event", "started"}, {"from_step", 5}, {"steps", 14}});
        QVERIFY(!progress.secondsLeft());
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
        JobMonitor monitor(job.folder().root());
        monitor.launch();
        QTRY_COMPARE_WITH_TIMEOUT(monitor.status(), JobStatus::Failed, kPatience);
        QCOMPARE(monitor.progress().error.value().code, code.toStdString());
        QCOMPARE(JobMonitor(job.folder().root()).progress().error.value().code, code.toStdString());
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
        JobMonitor monitor(job.folder().root());
        QCOMPARE(monitor.status(), JobStatus::Loading);
        QTRY_COMPARE_WITH_TIMEOUT(monitor.status(), JobStatus::Interrupted, kPatience);
        QCOMPARE(monitor.progress().step, 3000);
        events << "ep\": 3001}\n" << std::flush;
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
        JobMonitor(WrittenJob(scratch / "job", 10).folder().root()).launch();
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(engine.file("scope")), kPatience);
        QCOMPARE(readFile(engine.file("scope")), "own\n");
    }

    void aMissingEngineIsReportedAtOnce() {
        const Scratch scratch;
        const ScopedVariable engine("DANLU_CLI", (scratch / "absent").c_str());
        const WrittenJob job(scratch / "job", 10);
        JobMonitor monitor(job.folder().root());
        QVERIFY_THROWS_EXCEPTION(Error, monitor.launch());
        QCOMPARE(monitor.status(), JobStatus::NotStarted);
    }
};

const Suite<MonitorTests> kMonitorSuite;

}  // namespace danlu::test

#include "monitor_test.moc"
