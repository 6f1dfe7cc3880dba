#include <QDBusConnection>
#include <QDBusMessage>
#include <QDBusVirtualObject>
#include <QProcess>
#include <QScopeGuard>
#include <QTest>
#include <span>

#include "app/format.h"
#include "app/host/launch.h"
#include "base/installation.h"
#include "hardware/devices.h"
#include "helpers/fixtures.h"
#include "remote/launch_record.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

/// Runs until the file "end" appears in its job's folder, and then finishes, or dies without a word if that says so.
const std::string kEngine = R"sh(
    job=$(dirname "$2")
    echo run >> "$job/runs"
    echo '{"event": "started", "from_step": 0, "steps": 5}' >> "$job/events.jsonl"
    while [ -d "$job" ] && [ ! -e "$job/end" ]; do sleep 0.05; done
    grep -q die "$job/end" && kill -9 $$
    echo '{"event": "finished", "step": 5}' >> "$job/events.jsonl")sh";

class Desktop : public QDBusVirtualObject {
public:
    [[nodiscard]] QString introspect(const QString& /*path*/) const override { return {}; }
    bool handleMessage(const QDBusMessage& message, const QDBusConnection& connection) override {
        if (message.member() != "Notify" || message.signature() != "susssasa{sv}i") return false;
        QMetaObject::invokeMethod(this, [this, title = message.arguments().at(3).toString()] { titles << title; });
        return connection.send(message.createReply(1U));
    }

    QStringList titles;
};

}  // namespace

class QueueTests : public QObject {
    Q_OBJECT

    static fs::path submit(Workspace& workspace, Scratch& scratch, const std::string& name,
                           const std::string& devices) {
        fs::path folder = scratch.write(name + "/job.toml", "[parallel]\ndevices = '" + devices + "'\n").parent_path();
        workspace.history.open(folder);
        workspace.queue.submit(folder);
        return folder;
    }

    static JobStatus status(const Workspace& workspace, const fs::path& folder) {
        return workspace.history.recordOf(folder).shownStatus();
    }

private Q_SLOTS:
    void theQueueCountsDevicesAsTheEngineChoosesThem() {
        const std::vector<std::string> choices{"auto", " Auto", "cpu:2", "CPU：1", "0", "1，2", "02"};
        for (const bool hasGpus : {false, true}) {
            Machine machine{.cores = 4, .totalRamBytes = 1 << 30, .availableRamBytes = 1 << 30};
            if (hasGpus) machine.gpus = {{0}, {1}, {2}};
            const auto usedBy = [&](const std::string& choice) {
                QSet<QString> used;
                for (const RankDevice& rank : selectDevices(choice, machine))
                    used << (rank.kind == RankDevice::Kind::Cpu ? "cpu" : rank.selector.c_str());
                return used;
            };
            const auto answer = [hasGpus] { return hasGpus; };
            for (const std::string& first : std::span(choices).first(hasGpus ? choices.size() : 4)) {
                for (const std::string& second : std::span(choices).first(hasGpus ? choices.size() : 4)) {
                    QVERIFY2(shareDevices(first, second, answer) == usedBy(first).intersects(usedBy(second)),
                             (first + " and " + second).c_str());
                }
            }
        }
    }

    void jobsWaitOnlyForTheirOwnDevicesAndTheirTurn() {
        Scratch scratch;
        const ScriptedEngine engine(kEngine);
        Session session;
        Workspace& workspace = session.workspace();
        const fs::path first = submit(workspace, scratch, "first", "0,1");
        const fs::path beside = submit(workspace, scratch, "beside", "3");
        const fs::path second = submit(workspace, scratch, "second", "1, 2");
        const fs::path third = submit(workspace, scratch, "third", "2");
        QVERIFY(isActive(status(workspace, first)) && isActive(status(workspace, beside)));
        workspace.queue.dispatch();
        QCOMPARE(status(workspace, second), JobStatus::Queued);
        QCOMPARE(status(workspace, third), JobStatus::Queued);

        scratch.write("first/end", "die");
        QTRY_COMPARE_WITH_TIMEOUT(status(workspace, second), JobStatus::Running, kPatience);
        QCOMPARE(status(workspace, first), JobStatus::Interrupted);
        QCOMPARE(status(workspace, third), JobStatus::Queued);
        scratch.write("second/end", "");
        QTRY_COMPARE_WITH_TIMEOUT(status(workspace, third), JobStatus::Running, kPatience);
    }

    void aJobWaitsForATrialOnItsDevices() {
        Scratch scratch;
        const ScriptedEngine engine("if [ $1 = sample ]; then exec sleep 600; fi" + kEngine);
        Session session;
        Workspace other;
        const JobMonitor tried(other.host, scratch.write("tried/job.toml", "[parallel]\ndevices = '0'").parent_path());
        other.trials.make(tried, {0, "a cat"});
        const fs::path waiting = submit(session.workspace(), scratch, "waiting", "0");
        QVERIFY(isActive(status(session.workspace(), submit(session.workspace(), scratch, "beside", "1"))));
        session.workspace().queue.dispatch();
        QCOMPARE(status(session.workspace(), waiting), JobStatus::Queued);

        other.trials.cancel();
        writeFileAtomically(dataFolder() / "reserved/of-a-killed-window", "0");
        QTRY_COMPARE_WITH_TIMEOUT(status(session.workspace(), waiting), JobStatus::Running, kPatience);
    }

    void aJobThatCannotBeStartedFromTheQueueSaysWhy() {
        Scratch scratch;
        const ScriptedEngine engine(kEngine);
        Session session;
        submit(session.workspace(), scratch, "first", "0");
        const fs::path second = submit(session.workspace(), scratch, "second", "0");
        fs::create_directory(second / ".launch");
        scratch.write("first/end", "");
        QTRY_COMPARE_WITH_TIMEOUT(status(session.workspace(), second), JobStatus::NotStarted, kPatience);
        session.drop(second);
        QVERIFY(session.text("job-failure").contains("second"));
    }

    void theOrderCanChangeAndSurvivesARestart() {
        Scratch scratch;
        const ScriptedEngine engine(kEngine);
        Session session;
        for (const char* name : {"a", "b", "c", "d"}) submit(session.workspace(), scratch, name, "auto");
        session.workspace().queue.moveUp(scratch / "d");
        session.reopen();
        session.click("nav-history");
        session.click("withdraw");
        const std::vector<JobRecord> line = session.workspace().queue.waiting();
        QCOMPARE(line.size(), 2);
        QCOMPARE(line[0].title() + line[1].title(), "dc");
        QCOMPARE(status(session.workspace(), scratch / "b"), JobStatus::NotStarted);
    }

    void twoWindowsShareOneQueue() {
        Scratch scratch;
        const ScriptedEngine engine(kEngine);
        Session session;
        Workspace other;
        submit(session.workspace(), scratch, "first", "0");
        const fs::path second = submit(other, scratch, "second", "0");
        QCOMPARE(status(other, second), JobStatus::Queued);
        other.history.setLabels(second, "renamed", "");
        scratch.write("first/end", "");
        scratch.write("second/end", "");
        QTRY_COMPARE_WITH_TIMEOUT(status(session.workspace(), second), JobStatus::Finished, kPatience);
        QTRY_COMPARE_WITH_TIMEOUT(status(other, second), JobStatus::Finished, kPatience);
        QCOMPARE(readFile(second / "runs"), "run\n");
        QCOMPARE(session.workspace().history.recordOf(second).title(), "renamed");
    }

    void aRunThatBeginsAndEndsBetweenTwoLooksIsHeardToEnd_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<JobStatus>("expected");
        QTest::newRow("finishes") << QString::fromStdString(kEngine) << JobStatus::Finished;
        QTest::newRow("dies without an event") << "exit 1" << JobStatus::Failed;
    }

    void aRunThatBeginsAndEndsBetweenTwoLooksIsHeardToEnd() {
        QFETCH(const QString, script);
        QFETCH(const JobStatus, expected);
        Scratch scratch;
        const ScriptedEngine engine(script.toStdString());
        Session session;
        scratch.write("brief/end", "");
        JobHistory& history = session.workspace().history;
        const std::shared_ptr<JobMonitor> job = history.open(scratch.write("brief/job.toml", "").parent_path());
        std::vector<JobStatus> heard;
        const QObject listener;
        connect(&history, &JobHistory::ended, &listener, [&](const JobMonitor& one) { heard.push_back(one.status()); });

        // Another window starts it, and this one handles no events until it is over.
        launchTraining(job->folder());
        while (remote::LaunchRecord::of(job->folder()).value().alive) QTest::qSleep(10);
        history.refresh();
        history.refresh();
        QCOMPARE(heard, std::vector{expected});

        // To a window that first sees the folder when its drive comes back, that run is old.
        fs::rename(scratch / "brief", scratch / "unplugged");
        JobMonitor later(history.host(), scratch / "brief");
        fs::rename(scratch / "unplugged", scratch / "brief");
        std::vector<JobStatus> shown;
        connect(&later, &JobMonitor::changed, &listener, [&] { shown.push_back(later.status()); });
        later.poll();
        QCOMPARE(shown, std::vector{expected});
    }

    void theKeeperGoesOnWithoutAWindowAndTellsTheDesktop() {
        Scratch scratch;
        const ScriptedEngine engine(kEngine);
        const QString address = "unix:path=" + toQString(scratch / "bus");
        QProcess bus;
        bus.start("dbus-daemon", {"--session", "--nofork", "--print-address", "--address=" + address});
        QVERIFY(bus.waitForReadyRead(kPatience));
        const auto closeBus = qScopeGuard([&] {
            QDBusConnection::disconnectFromBus("test");
            bus.terminate();
            bus.waitForFinished();
        });
        Desktop desktop;
        QDBusConnection connection = QDBusConnection::connectToBus(address, "test");
        QVERIFY(connection.registerVirtualObject("/org/freedesktop/Notifications", &desktop));
        QVERIFY(connection.registerService("org.freedesktop.Notifications"));
        const ScopedVariable ownBus("DBUS_SESSION_BUS_ADDRESS", qPrintable(address));

        Session session;
        for (const char* name : {"first", "second", "third"}) submit(session.workspace(), scratch, name, "auto");
        session.close();
        QProcess keeper;
        keeper.start(toQString(programFolder() / "danlu"), {"--queue"});
        scratch.write("first/end", "");
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(scratch / "second/runs"), kPatience);
        scratch.write("second/end", "die");
        scratch.write("third/end", "");
        QTRY_COMPARE_WITH_TIMEOUT(keeper.state(), QProcess::NotRunning, kPatience);
        QTRY_COMPARE(desktop.titles.mid(desktop.titles.size() - 2),
                     (QStringList{"second: Interrupted", "third: Finished"}));
    }
};

const Suite<QueueTests> kQueueSuite;

}  // namespace danlu::test

#include "queue_test.moc"
