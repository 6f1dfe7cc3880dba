#include "app/history/timetable.h"

#include <QApplication>
#include <QComboBox>
#include <QTest>
#include <QTextBrowser>
#include <fstream>

#include "app/format.h"
#include "base/installation.h"
#include "helpers/photographs.h"
#include "job/course/time_limit.h"
#include "support/suite.h"
#include "ui/widgets/clip_player.h"

namespace danlu::test {

/// What the window says of jobs that run or wait, on logs whose times the tests choose.
class TimetableTests : public QObject {
    Q_OBJECT

    static fs::path enqueue(Session& session, Scratch& scratch, const std::string& name, const Submission& submission,
                            const std::string& settings = {}) {
        fs::path folder = scratch.write(name + "/job.toml", "parallel.devices = '0'\n" + settings).parent_path();
        writeSubmission(JobFolder(folder), submission);
        session.workspace().history.open(folder);
        session.workspace().queue.submit(folder);
        return folder;
    }

    static void writeAt(const WrittenJob& job, double time, Json event) {
        event["time"] = time;
        std::ofstream(job.folder().events(), std::ios::app) << toLine(event) << '\n';
    }

    static QStringList sidebarNotes(Session& session, const char* name) {
        QStringList notes;
        for (const QWidget* entry : session.window().findChildren<QWidget*>(name)) {
            if (entry->isVisible()) notes << entry->accessibleDescription();
        }
        return notes;
    }

private Q_SLOTS:
    void aSweepHasOneFinishingTimeThatFollowsTheMeasuredPace() {
        Scratch scratch;
        const ScriptedEngine engine("exit 1");
        const Submission member{.group = newGroupId(), .groupTitle = "fox", .seconds = 3000, .stepsPerEpoch = 4};
        // It takes a minute a step, and so twice its forecast.
        WrittenJob running(scratch / "fox-1e-4", 100);
        scratch.write("fox-1e-4/job.toml", "parallel.devices = '0'\nmodel.path = 'Wan-AI/Wan2.1-T2V-14B'");
        writeSubmission(running.folder(), member);
        running.start(0);
        const double began = eventTime();
        for (int step = 1; step <= 10; ++step)
            writeAt(running, began + (60 * step),
                    {{"event", "step"}, {"step", step}, {"steps", 100}, {"loss", 1.0 / step}, {"seconds", 60}});
        Session session;
        session.drop(running.folder().root());
        const fs::path second = enqueue(session, scratch, "fox-3e-4", member);
        const fs::path timed = enqueue(session, scratch, "timed", {.seconds = 9000}, "train.hours = 0.5");
        // Its turn comes after its deadline, so it will not start.
        const fs::path late = enqueue(session, scratch, "late", {.seconds = 600},
                                      "train.finish_by = '" + deadlineText(began + 3600) + "'");
        const fs::path unknown = enqueue(session, scratch, "unknown", {});

        const Timetable timetable(session.workspace().history, session.workspace().queue);
        const auto minutes = [](std::optional<double> seconds) { return seconds ? std::lround(*seconds / 60) : -1; };
        QCOMPARE(minutes(timetable.find(running.folder().root())->endsIn), 90);
        QCOMPARE(minutes(timetable.find(second)->endsIn), 90 + 100);
        QCOMPARE(minutes(timetable.endOfGroup(member.group)), 190);
        QCOMPARE(minutes(timetable.find(timed)->endsIn), 190 + 30);
        QCOMPARE(minutes(timetable.find(late)->endsIn), 220);
        QVERIFY(timetable.find(late)->comesTooLate && !timetable.find(timed)->comesTooLate);
        QCOMPARE(minutes(timetable.find(unknown)->endsIn), -1);
        QCOMPARE(minutes(timetable.waitFor({"0"})), -1);
        QCOMPARE(minutes(timetable.waitFor({"1"})), 0);

        QTRY_COMPARE(sidebarNotes(session, "nav-queued").size(), 4);
        QCOMPARE(sidebarNotes(session, "nav-running"), QStringList{"1 h 30 min left"});
        QVERIFY2(session.text("job-pace").contains("epoch 3 of 25 · 1 min per step · 10 min so far"),
                 qPrintable(session.text("job-pace")));
        session.click("nav-queued");
        QCOMPARE(session.text("job-phase"), "Starts after fox-1e-4");
        QVERIFY(session.text("job-times").startsWith("takes about 1 h 40 min · ends at "));
        photograph(session, "queued");
        session.click("nav-start");
        QTRY_VERIFY(session.text("sweep").startsWith("Sweep: fox · all done by "));
        QVERIFY(session.text("time-left").startsWith("about 1 h 30 min left"));
        photograph(session, "home");
        session.click("compare-sweep");
        QVERIFY(session.visible("job-1-step") && !session.visible("job-2-step"));
    }

    void aSweepSharesWhatItsDownloadLeavesOfTheNight() {
        Scratch scratch;
        const ScriptedEngine engine("exec sleep 600");
        Session session;
        const double now = eventTime();
        const std::string deadline = "train.finish_by = '" + deadlineText(now + 7200) + "'";
        Submission member{.group = newGroupId(), .downloads = {"maker/base"}, .downloadsEnd = now + 3600};
        std::vector<fs::path> jobs;
        for (const int seconds : {2000, 4000}) {
            member.seconds = seconds;
            jobs.push_back(enqueue(session, scratch, std::to_string(seconds), member, deadline));
        }
        const Timetable timetable(session.workspace().history, session.workspace().queue);
        QCOMPARE(std::lround(timetable.find(jobs[0])->endsIn.value() / 60), 60 + 20);
        QCOMPARE(std::lround(timetable.endOfGroup(member.group).value() / 60), 120);

        // It arrives an hour early, and both gain.
        const ScriptedEngine quick(R"(echo '{"event": "finished", "step": 5}' >> "$(dirname "$2")/events.jsonl")");
        Q_EMIT session.workspace().models.downloaded("maker/base");
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().queue.hasWork(), kPatience);
        const auto minutesGiven = [&](const fs::path& job) {
            return (TimeLimit::from(JobFile::read(job / "job.toml")).deadline.value() - now) / 60;
        };
        QVERIFY2(std::abs(minutesGiven(jobs[0]) - 40) < 3, qPrintable(QString::number(minutesGiven(jobs[0]))));
        QCOMPARE(std::lround(minutesGiven(jobs[1])), 120);
    }

    void aJobWaitsWhileItsDatasetIsPrepared() {
        Scratch scratch;
        const ScriptedEngine engine(R"sh(
            case $1 in
            caption) while [ -d "$here" ] && [ ! -e "$here/captioned" ]; do sleep 0.05; done; echo '{}';;
            train) echo '{"event": "finished", "step": 5}' >> "$(dirname "$2")/events.jsonl";;
            *) echo '{}';;
            esac)sh");
        Session session;
        Workspace& workspace = session.workspace();
        fs::copy(starterDatasetFolder(), scratch / "clips");
        // The scripted engine connects to nothing.
        workspace.preparation.start(
            {.path = scratch / "clips",
             .drafting = DraftingRequest{.kind = DraftKind::Caption, .address = "http://127.0.0.1"}});
        const fs::path held = enqueue(session, scratch, "held", {}, "data.sources = [{ path = '../clips' }]");
        makeFolder(scratch / "clips-2");
        const fs::path other = enqueue(session, scratch, "other", {}, "data.path = '../clips-2/'");
        QTRY_COMPARE_WITH_TIMEOUT(workspace.history.recordOf(other).status, JobStatus::Finished, kPatience);
        QTRY_COMPARE_WITH_TIMEOUT(workspace.preparation.stage(), Preparation::Stage::Drafting, kPatience);
        workspace.queue.dispatch();
        session.drop(held);
        QTRY_COMPARE(session.text("job-phase"), "Waits until its dataset is prepared");
        writeFileAtomically(engine.file("captioned"), "");
        QTRY_COMPARE_WITH_TIMEOUT(workspace.history.recordOf(held).status, JobStatus::Finished, kPatience);
    }

    void timeAtRestIsNotCounted() {
        const Scratch scratch;
        const WrittenJob job(scratch / "job", 9);
        writeAt(job, 100, {{"event", "started"}, {"from_step", 0}, {"steps", 9}});
        writeAt(job, 110, {{"event", "step"}, {"step", 1}, {"loss", 1}});
        writeAt(job, 5000, {{"event", "warning"}, {"code", "dataset_changed"}});
        writeAt(job, 5001, {{"event", "started"}, {"from_step", 1}, {"steps", 9}});
        writeAt(job, 5021, {{"event", "step"}, {"step", 2}, {"loss", 1}});
        LocalHost host;
        QCOMPARE(JobMonitor(host, job.folder().root()).progress().elapsed, 30.0);
    }

    void aJobWaitsForItsDownloadsLetsOthersPassAndThenStarts() {
        Scratch scratch;
        const ScriptedEngine engine(R"sh(
            case $1 in
            download) echo '{"event": "progress", "phase": "download", "done": 1024, "total": 4096}'
                      while [ -d "$here" ] && [ ! -e "$here/arrived" ]; do sleep 0.05; done
                      echo "$@" >> "$here/downloads"; echo '{}';;
            train) echo '{"event": "finished", "step": 5}' >> "$(dirname "$2")/events.jsonl";;
            *) echo '{}';;
            esac)sh");
        Session session;
        const auto status = [&](const fs::path& job) {
            return session.workspace().history.recordOf(job).shownStatus();
        };
        const fs::path waiting = enqueue(session, scratch, "waiting", {.downloads = {"maker/base", "maker/turbo"}});
        const fs::path ready = enqueue(session, scratch, "ready", {});
        QTRY_COMPARE_WITH_TIMEOUT(status(ready), JobStatus::Finished, kPatience);
        session.reopen();
        session.drop(waiting);
        QTRY_VERIFY_WITH_TIMEOUT(session.text("job-phase").startsWith("Downloading base: 1"), kPatience);
        QCOMPARE(status(waiting), JobStatus::Queued);
        writeFileAtomically(engine.file("arrived"), "");
        QTRY_COMPARE_WITH_TIMEOUT(status(waiting), JobStatus::Finished, kPatience);
        QVERIFY(readFile(engine.file("downloads")).find("maker/turbo") != std::string::npos);
    }

    void aDownloadThatKeepsFailingIsTriedAgainAndThenGivenUp() {
        Scratch scratch;
        const ScriptedEngine engine(R"(echo try >> "$here/tries"; echo '{"error": {"code": "engine_died"}}')");
        Session session;
        const fs::path job = enqueue(session, scratch, "job", {.downloads = {"maker/base"}});
        session.close();
        fs::remove(engine.file("tries"));
        LocalHost host;
        JobHistory history(host, historyFile());
        JobQueue queue(history, queueLockFile());
        Preferences preferences;
        ModelLibrary library(host, preferences);
        AwaitedModels awaited(queue, library, {});
        QVERIFY(QTest::qWaitFor(
            [&] {
                awaited.fetch();
                return !queue.hasWork();
            },
            kPatience));
        QCOMPARE(queue.failureOf(job).value().code, "engine_died");
        QCOMPARE(std::ranges::count(readFile(engine.file("tries")), '\n'), 6);
    }

    void aBranchIsComparedWithItsParentsPreview() {
        const Scratch scratch;
        WrittenJob parent(scratch / "parent", 30);
        parent.start(0);
        for (const int step : {0, 10, 20}) parent.preview(step, 0, 10 * step);
        parent.die();
        WrittenJob branch(scratch / "branch", 15);
        writeSubmission(branch.folder(), {.parent = parent.folder().root(), .parentStep = 12});
        branch.start(12);
        branch.preview(15, 0, 250);
        branch.die();
        Session session;
        session.drop(branch.folder().root());
        QCOMPARE(session.text("first-preview"), "Before the branch (step 10)");
        QCOMPARE(session.text("chosen-preview"), "Step 15");
        const Clip& before = session.find<ClipPlayer>("first-preview").clip();
        QTRY_VERIFY_WITH_TIMEOUT(!before.frames.isEmpty(), kPatience);
        QVERIFY(std::abs(qGray(before.frames.first().pixel(8, 8)) - 100) < 10);

        fs::remove_all(parent.folder().root());
        session.window().showPage(Page::Job);
        QVERIFY(!session.visible("first-preview"));
        QCOMPARE(session.text("chosen-preview"), "Step 15");
    }

    void sourcesHaveTheNamesThatUsersKnow() {
        const std::string snapshot = "/hub/models--HuggingFaceTB--SmolLM2-135M-Instruct/snapshots/12fd25f7";
        for (const std::string& path : {snapshot, snapshot + "/", snapshot + "/model.safetensors"})
            QCOMPARE(formatSource(path), "SmolLM2-135M-Instruct");
        QCOMPARE(formatSource("/jobs/voice/export"), "Result of voice");
        QCOMPARE(formatSource("/jobs/voice/results/step-20"), "Result of voice");
        QCOMPARE(formatRate(2e-4), "2e-4");
        QCOMPARE(formatRate(1.5e-10), "1.5e-10");
    }

    void theWindowKeepsItsSizeAndTheFocusStaysOnThePage() {
        Session session;
        session.window().showMaximized();
        session.window().close();
        session.reopen();
        QVERIFY(session.window().isMaximized());

        session.window().showNormal();
        session.click("nav-settings");
        session.window().activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&session.window()));
        QWidget& last = session.find("comfy-folder");
        last.setFocus();
        last.hide();
        QVERIFY(QApplication::focusWidget() != nullptr && QApplication::focusWidget()->objectName() != "nav-start");
        photograph(session, "settings");
    }

    void theManualOpensInTheWindowsLanguage() {
        Session session;
        photograph(session, "welcome");
        session.click("nav-help");
        auto& manual = session.find<QTextBrowser>("manual");
        QVERIFY(manual.source().path().endsWith("docs/video-lora.md") && manual.toPlainText().contains("LoRA"));
        Q_EMIT manual.anchorClicked(QUrl("training.md#resuming"));
        QVERIFY(manual.toPlainText().startsWith("Training"));
        photograph(session, "help");
        session.find<QComboBox>("language").setCurrentIndex(1);
        QVERIFY(session.find<QTextBrowser>("manual").source().path().endsWith("docs/zh-CN/video-lora.md"));
    }
};

const Suite<TimetableTests> kTimetableSuite;

}  // namespace danlu::test

#include "timetable_test.moc"
