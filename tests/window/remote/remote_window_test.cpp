#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QLineEdit>
#include <QProcess>
#include <QTest>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/jobs/submission.h"
#include "base/installation.h"
#include "helpers/other_machines.h"
#include "helpers/photographs.h"
#include "helpers/ssh_server.h"
#include "job/course/time_limit.h"
#include "job/safekeeping.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// The window's pages, with real jobs behind a real sshd.
class RemoteWindowTests : public QObject {
    Q_OBJECT

    static void fillIn(const Session& session, const SshServer& server) {
        session.find<QLineEdit>("ssh-line").setText(server.line());
        session.type("machine-name", "hall");
        session.find<QDoubleSpinBox>("machine-price").setValue(3600);
    }

    /// Returns the job's folder.
    static fs::path startFromReview(Session& session) {
        session.window().showWizard(WizardStep::Review);
        session.click("start");
        return session.workspace().history.records().front().folder;
    }

    static QString failureBeforeStatus(const Session& session, const char* status) {
        return session.failureBefore([&] { return session.text("job-status") == status; });
    }

private Q_SLOTS:
    static void fromPastingTheLineToTheResultAndTheShutdown() {
        const SshServer server({.isKnown = false});
        Session session;
        JobForm& form = session.workspace().draft.form();
        draftQuickJob(form, 4);
        form.enter("parallel.devices", "1xH100");
        session.window().showWizard(WizardStep::Review);
        session.click("add-machine");
        session.type("ssh-line", "rm -rf ~; ssh box");
        session.click("save-machine");
        QVERIFY(session.visible("machine-notice") && session.workspace().machines.all().empty());
        fillIn(session, server);
        session.click("save-machine");
        QTRY_VERIFY_WITH_TIMEOUT(session.text("ssh-fingerprint").endsWith(server.fingerprint()), kPatience);
        QCOMPARE(readFile(server.knownHosts()), "");
        session.click("ssh-accept");

        QVERIFY(!form.isWhatIf() && session.workspace().draft.machine()->name() == "hall");
        form.enter("parallel.devices", "cpu:1");
        session.click("shut-down");
        session.click("start");
        const fs::path folder = session.workspace().history.records().front().folder;
        QVERIFY(session.text("job-description").endsWith("shuts down after its last job"));
        QTRY_VERIFY(session.visible("nav-running"));
        QVERIFY(session.find("nav-running").accessibleDescription().endsWith("hall"));
        QCOMPARE(failureBeforeStatus(session, "Finished"), "");
        const std::shared_ptr<JobMonitor> job = session.workspace().history.open(folder);
        QVERIFY(job->progress().loss.points().size() == 4 &&
                fs::exists(job->progress().previews.at(0).at(4).file.path));
        const JobFolder there = server.folderThere(folder);
        QVERIFY(haveSameContents(there.root() / job->progress().named.at(0), folder / job->progress().named.at(0)));
        const QString cost = '$' + QString::number(job->progress().elapsed, 'f', 2);
        QVERIFY2(session.text("job-description").contains("on hall") && session.text("job-description").contains(cost),
                 qPrintable(session.text("job-description")));
        QTRY_VERIFY_WITH_TIMEOUT(server.wasShutDown(), kPatience);
        QVERIFY(job->isSettled() && canResumeFrom(job->folder().checkpoint(4).root()));

        // The stand-in leaves the machine on.
        const Trial trial{.step = 2, .prompt = "a 'blue' 方块"};
        session.workspace().trials.make(*job, trial);
        QCOMPARE(DeviceReservation::all(job->machineId()).size(), 1);
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().trials.isBusy(), kPatience);
        QVERIFY(!session.workspace().trials.error() && Trials::find(*job, trial));
        loadClone(form, *job);
        QCOMPARE(form.machine(), job->machineId());

        session.choose("job-actions", "Delete with its files...");
        session.click("delete");
        QTRY_VERIFY_WITH_TIMEOUT(!fs::exists(folder), kPatience);
        QVERIFY(!fs::exists(there.root()));
    }

    static void aJobOutlivesTheWindowASilenceAndANewKeyAndThenMovesHome() {
        SshServer server;
        Session session;
        const QString id = session.workspace().machines.save({server.machine("hall")}).id();
        session.workspace().draft.form().chooseMachine(id);
        draftQuickJob(session.workspace().draft.form(), 100'000);
        const fs::path folder = startFromReview(session);
        const auto step = [&] { return session.workspace().history.recordOf(folder).step; };
        const auto failureBeforeMoreSteps = [&] {
            return session.failureBefore([&, from = step()] { return step() > from + 2; });
        };
        QCOMPARE(failureBeforeMoreSteps(), "");
        session.reopen();
        QCOMPARE(session.text("job-status"), "Running");
        QCOMPARE(failureBeforeMoreSteps(), "");

        server.network().cut();
        QTRY_VERIFY_WITH_TIMEOUT(session.text("job-machine").startsWith("Nothing heard from hall since"), kPatience);
        QVERIFY(session.text("job-status") == "Running" && session.text("job-phase").startsWith("Nothing heard since"));
        photograph(session, "remote-silent");
        photograph(session, "remote-move", [&] { session.click("move-job"); });
        const std::string known = readFile(server.knownHosts());
        server.changeHostKey();
        photograph(session, "remote-key", [&] {
            session.workspace().machines.find(id)->look();
            QTRY_VERIFY_WITH_TIMEOUT(session.visible("ssh-question"), kPatience);
        });
        for (const char* answer : {"ssh-decline", "ssh-accept"}) {
            QTRY_VERIFY_WITH_TIMEOUT(session.workspace().machines.find(id)->state() != RemoteHost::State::Connecting ||
                                         session.visible("ssh-question"),
                                     kPatience);
            if (!session.visible("ssh-question")) session.click("reconnect");
            QTRY_COMPARE_WITH_TIMEOUT(session.text("ssh-title"), "The key of hall has changed", kPatience);
            QVERIFY(session.text("ssh-fingerprint").endsWith(server.fingerprint()));
            QCOMPARE(readFile(server.knownHosts()), known);
            session.click(answer);
        }
        QCOMPARE(failureBeforeMoreSteps(), "");
        QVERIFY(!session.visible("job-machine"));

        const JobFolder there = server.folderThere(folder);
        session.choose("job-actions", "Move to another machine...");
        session.click("move-clean-up");
        session.click("move");
        const std::shared_ptr<JobMonitor> job = session.workspace().history.open(folder);
        QCOMPARE(session.failureBefore([&] { return job->progress().runs == 2; }), "");
        QCOMPARE(failureBeforeMoreSteps(), "");
        session.click("stop");
        QCOMPARE(failureBeforeStatus(session, "Paused"), "");
        QVERIFY(job->machineId().isEmpty() && job->progress().resumedAt > 6 && !fs::exists(there.root()));
        QCOMPARE(job->progress().loss.points().size(), job->progress().step);
    }

    static void theKeeperTakesASweepThroughAndShutsTheMachineDown() {
        const SshServer server;
        Session session;
        JobForm& form = session.workspace().draft.form();
        form.chooseMachine(session.workspace().machines.save({server.machine()}).id());
        draftQuickJob(form, 2);
        form.enter("train.learning_rate", "1e-4, 3e-4");
        form.enter("train.finish_by", QString::fromStdString(deadlineText(eventTime() + 7200)));
        form.setShutsDown(true);
        startFromReview(session);
        session.close();

        QProcess keeper;
        keeper.start(toQString(programFolder() / "danlu"), {"--queue"});
        QTRY_COMPARE_WITH_TIMEOUT(keeper.state(), QProcess::NotRunning, kPatience);
        QVERIFY(server.wasShutDown());
        session.reopen();
        QCOMPARE(session.workspace().history.rowCount(), 2);
        for (const JobRecord& record : session.workspace().history.records())
            QVERIFY(record.status == JobStatus::Finished &&
                    !visibleFilesIn(JobFolder(record.folder).exported()).empty());
        session.click("nav-machines");
        QVERIFY(session.text("machine-shutdown").contains("was told to shut down"));
    }

    static void aVoiceTrainsBothNetworksThereAndIsExportedHere() {
        const SshServer server;
        const Scratch scratch;
        Session session;
        JobForm& form = session.workspace().draft.form();
        form.chooseGoal("voice");
        form.chooseMachine(session.workspace().machines.save({server.machine()}).id());
        form.chooseModel(sourceFolder() / "tests/golden/cosyvoice/v2");
        fs::copy(sourceFolder() / "tests/formats/jobs-1/voice-data", scratch / "Ann's 声音");
        form.chooseData(scratch / "Ann's 声音");
        form.apply({{"parallel.devices", "cpu:1"}, {"train.steps", 4}, {"preview.every", 0}});
        const fs::path folder = startFromReview(session);
        QCOMPARE(failureBeforeStatus(session, "Finished"), "");
        const std::shared_ptr<JobMonitor> job = session.workspace().history.open(folder);
        QVERIFY(job->progress().secondPartFrom > 0 && fs::exists(job->folder().exported() / "flow.pt"));

        Exports& exports = session.workspace().exports;
        exports.start(*job, {.step = 4}, scratch.path(), "ann");
        QTRY_VERIFY_WITH_TIMEOUT(!exports.latest().running, kPatience);
        QVERIFY2(!exports.latest().error, exports.latest().error.value_or(Message()).text(Language::English).c_str());
        QVERIFY(haveSameContents(scratch / "ann-step-4/flow.pt", job->folder().exported() / "flow.pt"));
    }

    static void aPasswordIsAskedForAndStoredNowhere() {
        const SshServer server({.login = SshServer::Login::Password});
        Session session;
        session.click("nav-machines");
        photograph(session, "machines-empty");
        session.click("add-machine");
        fillIn(session, server);
        session.click("save-machine");
        for (const QString& password : {QString("wrong"), server.secret()}) {
            QTRY_VERIFY_WITH_TIMEOUT(session.visible("ssh-secret"), kPatience);
            QCOMPARE(session.visible("ssh-warning") != nullptr, password != "wrong");
            session.find<QLineEdit>("ssh-secret").setText(password);
            session.click("ssh-accept");
        }
        QTRY_VERIFY_WITH_TIMEOUT(session.text("machine-hardware").contains("Disk:"), kPatience);
        QCOMPARE(session.text("machine-state"), "Connected");
        session.close();
        for (const fs::directory_entry& entry :
             fs::recursive_directory_iterator(dataFolder().parent_path().parent_path()))
            QVERIFY(!entry.is_regular_file() ||
                    readFile(entry).find(server.secret().toStdString()) == std::string::npos);
    }

    static void anotherVersionIsRefusedAndANewAddressIsTakenUpAtOnce() {
        SshServer yesterday;
        yesterday.replaceEngine(R"(printf '\nDANLU-SERVE {"protocol": 1, "version": "0.0.9"}\n'; cat >/dev/null)");
        const SshServer today;
        Session session;
        const QString id = session.workspace().machines.save({yesterday.machine()}).id();
        session.click("nav-machines");
        session.click("connect-machine");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("machine-state"), "Another version", kPatience);
        QVERIFY(session.text("machine-problem").contains("0.0.9") && session.offers("set-up-machine"));
        yesterday.network().cut();
        session.click("connect-machine");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("machine-state"), "Out of reach", kPatience);
        session.click("edit-machine");
        session.find<QLineEdit>("ssh-line").setText(today.line());
        session.click("save-machine");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("machine-state"), "Connected", kPatience);
        QCOMPARE(session.workspace().machines.all().at(0)->id(), id);
    }
};

const Suite<RemoteWindowTests> kRemoteWindowSuite;

}  // namespace danlu::test

#include "remote_window_test.moc"
