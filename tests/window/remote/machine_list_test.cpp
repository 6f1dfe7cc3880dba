#include <QComboBox>
#include <QLabel>
#include <QMessageBox>
#include <QTest>

#include "app/draft/next_jobs.h"
#include "app/history/timetable.h"
#include "app/host/diagnostics.h"
#include "app/machines/stalls.h"
#include "base/installation.h"
#include "helpers/other_machines.h"
#include "helpers/photographs.h"
#include "helpers/ssh_server.h"
#include "job/safekeeping.h"
#include "remote/mirror/journal.h"
#include "remote/mirror/link_status.h"
#include "support/errors.h"
#include "support/source_folder.h"
#include "support/suite.h"
#include "ui/job/dialogs/move_dialog.h"

namespace danlu::test {
namespace {

/// A listed machine, "hall", that does not answer, with a job that had started there.
struct SilentMachine {
    explicit SilentMachine(bool hasCheckpoint) {
        server.network().cut();
        job.start(0);
        if (hasCheckpoint) job.write("checkpoint", {{"step", 1}, {"path", "checkpoints/step-1"}});
        job.die();
        session.workspace().machines.save({server.machine("hall")});
        remote::assignMachine(job.folder(), "hall", "hall");
    }

    Scratch scratch;
    SshServer server;
    Session session;
    WrittenJob job{scratch / "job", 10};
};

}  // namespace

/// The list of machines and what follows from it. No job trains here.
class MachineListTests : public QObject {
    Q_OBJECT

    /// A job of that machine which has ended with this event, and has been fetched.
    static fs::path endedJob(Workspace& workspace, const fs::path& folder, const ListedMachine& machine,
                             const char* event) {
        WrittenJob job(folder, 10);
        job.start(0);
        job.step(1, 0.5);
        job.write(event, {{"code", "engine_died"}, {"step", 1}, {"path", "export"}});
        job.die();
        remote::assignMachine(job.folder(), machine.id().toStdString(), machine.name().toStdString());
        return workspace.history.open(folder)->folder().root();
    }

    static QString wordsIn(const QWidget& widget) {
        QStringList words;
        for (const QLabel* each : widget.findChildren<QLabel*>()) words << each->text();
        return words.join('|');
    }

private Q_SLOTS:
    static void theStoredListOpensWhole() {
        const Machines machines(sourceFolder() / "tests/formats/records-1/machines", false);
        const ListedMachine& machine = *machines.all().at(0);
        const MachineEntry expected{.remote = {.id = "5f0c9a7be1d24c38",
                                               .name = "租用的 4090",
                                               .target = SshTarget::parse("ssh -p 12345 root@example.com"),
                                               .folder = "/root/autodl-tmp/danlu",
                                               .mirror = "https://hf-mirror.com"},
                                    .pricePerHour = 2.18,
                                    .currency = "¥"};
        QVERIFY(machine.entry() == expected && machine.willShutDown());
        QCOMPARE(machine.state(), RemoteHost::State::Idle);
    }

    static void twoWindowsShareTheListAndKeepWhatTheyCannotRead() {
        Scratch scratch;
        Machines first(scratch / "machines", false);
        Machines second(scratch / "machines", false);
        const auto at = [](const char* line) { return MachineEntry{{.target = SshTarget::parse(line)}}; };
        ListedMachine& one = first.save(at("ssh -p 1 root@example.com"));
        const QString other = second.save(at("ssh -p 2 root@example.com")).id();
        QCOMPARE(refusal([&] { first.save(at("ssh -p 2 root@example.com")); }).code, "machine_listed");
        QCOMPARE(first.find(other)->name(), "example.com 2");
        QVERIFY(!one.entry().remote.sendsToken);

        one.setShutdown({ShutdownOrder::State::Waiting, 1});
        MachineEntry rentedAgain = one.entry();
        rentedAgain.remote.target = SshTarget::parse("ssh -p 3 root@example.com");
        second.save(rentedAgain);
        second.remove(other);
        const fs::path newer = scratch.write("machines/newer/machine.json", R"({"version": 2})");
        scratch.write("machines/torn/machine.json", R"({"version": 1, "name": 7})");
        first.sync();
        QVERIFY(first.all() == std::vector{&one} && !one.willShutDown());
        QCOMPARE(one.host().description().target.line(), "ssh -p 3 root@example.com");
        QCOMPARE(first.problems().at(0).code, "format_too_new");
        QCOMPARE(first.problems().at(1).code, "machine_damaged");
        QCOMPARE(readFile(newer), R"({"version": 2})");
    }

    static void theWizardPlansForTheCardsOfAMachineThatIsOff() {
        const Scratch empty;
        const ScopedVariable cache("HF_HOME", empty.path().c_str());
        SshServer server;
        server.network().cut();
        Session session;
        RemoteMachine remote = server.machine();
        remote.name = "<b>hall</b>";
        const ListedMachine& machine = addSeenMachine(session.workspace(), {remote, 3600, "$"}, 2);
        JobDraft& draft = session.workspace().draft;
        draft.form().chooseRelease("Wan-AI/Wan2.1-T2V-14B");
        draft.form().chooseData(starterDatasetFolder());
        session.window().showWizard(WizardStep::Hardware);
        auto& cards = session.find<QComboBox>("plan-card");
        cards.setCurrentIndex(cards.findText("<b>hall</b> (2 × H100 80GB HBM3)"));
        QTRY_VERIFY_WITH_TIMEOUT(draft.canStart() && machine.isOutOfReach(), kPatience);
        const PlanReport plan = draft.plan().report().value();
        QVERIFY(plan.ranks.size() == 2 && plan.ranks[1].budgetBytes == std::int64_t{79} << 30);
        QVERIFY(session.visible("gpu-1") && !plan.speed.value().measured && draft.missingDownloads().empty());
        photograph(session, "remote-plan");

        session.click("next");
        const double seconds = draft.totalSeconds().value() + draft.transferSeconds();
        const QString facts = wordsIn(session.find("job-destination"));
        QVERIFY2(facts.contains("Downloaded there") && facts.contains('$' + QString::number(seconds, 'f', 2)),
                 qPrintable(facts));
        QVERIFY(session.text("destination-cautions").contains("does not answer now"));
        photograph(session, "remote-review");

        // Once it has been measured there, its own rates count.
        Json report = readJsonFile(machine.folder().deviceReport());
        for (Json& gpu : report.at("gpus")) {
            gpu["rates"] = {{"version", 1},      {"int8_product_flops", 0}, {"int8_activations", 0},
                            {"int8_weights", 0}, {"fp8_product_flops", 0},  {"fp8_activations", 0},
                            {"fp8_weights", 0}};
            for (const char* slow :
                 {"product_flops", "attention_flops", "fp32_product_flops", "fp32_attention_flops", "memory_bytes",
                  "upload_bytes", "download_bytes", "host_adamw_weights", "host_adamw8bit_weights"})
                gpu["rates"][slow] = 1e12;
        }
        writeFileAtomically(machine.folder().deviceReport(), toLine(report));
        QTRY_VERIFY_WITH_TIMEOUT(draft.plan().fits() && draft.plan().report()->speed.value().measured, kPatience);
        QVERIFY(draft.plan().report()->chosen.stepSeconds > 10 * plan.chosen.stepSeconds);

        session.workspace().presets.save("night", draft.form());
        session.workspace().presets.apply("night", draft.form());
        session.reopen();
        QCOMPARE(session.workspace().draft.form().machine(), remote.id);
        session.workspace().machines.remove(remote.id);
        QCOMPARE(session.workspace().draft.form().machine(), "");
    }

    static void devicesOfDifferentMachinesNeverBlockEachOther() {
        const Scratch scratch;
        SshServer server;
        server.network().cut();
        Session session;
        Workspace& workspace = session.workspace();
        addSeenMachine(workspace, {server.machine("box")}, 2);
        WrittenJob here(scratch / "here", 10);
        here.start(0);
        workspace.history.open(here.folder().root());
        QVERIFY(workspace.queue.wouldWait({"auto"}) && !workspace.queue.wouldWait({"auto", "box"}));

        for (const char* name : {"first", "second"}) {
            remote::assignMachine(WrittenJob(scratch / name, 10).folder(), "box", "box");
            workspace.history.open(scratch / name);
            workspace.queue.submit(scratch / name);
        }
        QCOMPARE(workspace.history.recordOf(scratch / "first").shownStatus(), JobStatus::Starting);
        QCOMPARE(Timetable(workspace.history, workspace.queue).find(scratch / "second")->after, "first");
        here.die();
        workspace.history.refresh();
        QVERIFY(!workspace.queue.wouldWait({"auto"}) && workspace.queue.wouldWait({"1", "box"}));
        QVERIFY(!workspace.queue.wouldWait({"cpu", "box"}));
        const DeviceReservation trial("cpu", "box");
        QVERIFY(!workspace.queue.wouldWait({"cpu"}) && workspace.queue.wouldWait({"cpu", "box"}));
    }

    static void theJobOfARemovedMachineCanBeReadAndMovedButNotStartedHere() {
        const Scratch scratch;
        const SshServer server;
        Session session;
        Workspace& workspace = session.workspace();
        const fs::path folder =
            endedJob(workspace, scratch / "job", workspace.machines.save({server.machine("hall")}), "stopped");
        session.click("nav-machines");
        session.choose("machine-actions", "Remove from the list...");
        session.find<QMessageBox>("remove-question").button(QMessageBox::Yes)->click();
        session.reopen();
        JobHistory& history = session.workspace().history;
        QVERIFY(history.index(0, 0).data(JobHistory::SourcesRole).toString().endsWith("on hall"));
        session.window().showJob(folder);
        QTRY_VERIFY(session.text("job-machine").startsWith("This job belongs to hall"));
        QVERIFY(session.text("job-status") == "Paused" && !session.offers("resume"));
        QCOMPARE(refusal([&] { session.workspace().queue.submit(folder); }).code, "machine_removed");
        loadClone(session.workspace().draft.form(), *history.open(folder));
        QTRY_COMPARE(session.workspace().draft.form().machine(), "");

        session.click("move-job");
        session.click("move");
        QTRY_VERIFY_WITH_TIMEOUT(session.offers("resume"), kPatience);
        QVERIFY(!remote::recordOf(JobFolder(folder)) && history.recordOf(folder).machine.isEmpty());
        QCOMPARE(history.open(folder)->progress().loss.points().size(), 1);
    }

    static void aJobLeavesASilentMachineOnlyAfterAWarning() {
        SilentMachine hall(/*hasCheckpoint=*/true);
        Session& session = hall.session;
        const WrittenJob& job = hall.job;
        remote::LaunchRequest::make(job.folder());
        session.drop(job.folder().root());
        session.click("move-job");
        QVERIFY2(session.text("move-notice").contains("cannot resume"), qPrintable(session.text("move-notice")));
        QCOMPARE(session.text("move"), "Move it anyway");
        session.click("move");
        QTRY_VERIFY_WITH_TIMEOUT(!remote::recordOf(job.folder()), kPatience);
        QVERIFY(!session.workspace().queue.hasWork() && !session.workspace().moves.failureOf(job.folder().root()));
        QCOMPARE(session.text("mend-failure"), "Clone as a new job...");
    }

    static void aLicencesTermsComeBeforeEveryDownload() {
        Scratch scratch;
        const ScopedVariable cache("HF_HOME", (scratch / "hub").c_str());
        const SshServer server;
        Session session;
        Workspace& workspace = session.workspace();
        const auto showsTerms = [&] { return session.text("licence-terms").contains("South Korea"); };
        session.click("nav-models");
        QTRY_VERIFY_WITH_TIMEOUT(!workspace.models.listing().releases.empty(), kPatience);
        session.type("find-model", "Comfy-Org/MiniMax-H3");
        QVERIFY(wordsIn(*session.find("download:Comfy-Org/MiniMax-H3").parentWidget()).contains("South Korea"));

        for (const char* button : {"nav-wizard", "goal-subject", "next", "Wan-AI/Wan2.1-T2V-1.3B"})
            session.click(button);
        QVERIFY(!session.visible("licence-terms"));
        session.click("MiniMaxAI/MiniMax-H3");
        QTRY_VERIFY(showsTerms());
        photograph(session, "licence-model");
        workspace.draft.form().chooseData(starterDatasetFolder());
        session.window().showWizard(WizardStep::Review);
        QTRY_VERIFY(session.visible("start") && showsTerms());
        const ListedMachine& machine = addSeenMachine(workspace, {server.machine("hall")}, 4);
        workspace.draft.form().chooseMachine(machine.id());
        QTRY_VERIFY(session.visible("shut-down") && showsTerms());
        photograph(session, "licence-review");

        const fs::path folder = endedJob(workspace, scratch / "job", machine, "stopped");
        workspace.history.open(folder)->amend({{"model.path", "MiniMaxAI/MiniMax-H3"}});
        QDialog* dialog = moveDialog(&session.window(), workspace, folder);
        dialog->open();
        QTRY_VERIFY(dialog->findChild<QWidget*>("licence-terms")->isVisible());
    }

    static void aMachineIsShutDownOnlyWhenNobodyNeedsIt() {
        const Scratch scratch;
        const SshServer server;
        Session session;
        Workspace& workspace = session.workspace();
        ListedMachine& machine = workspace.machines.save({server.machine()});
        const fs::path old = endedJob(workspace, scratch / "old", machine, "finished");
        fs::last_write_time(JobFolder(old).events(), fs::file_time_type::clock::now() - std::chrono::minutes(5));
        workspace.shutdowns.request(machine, true);
        QVERIFY(!workspace.shutdowns.hasWork());
        endedJob(workspace, scratch / "paused", machine, "stopped");
        QVERIFY(!workspace.shutdowns.hasWork());

        QTest::qWait(20);
        const fs::path failed = endedJob(workspace, scratch / "failed", machine, "error");
        workspace.shutdowns.review();
        QVERIFY(workspace.shutdowns.hasWork() && machine.state() == RemoteHost::State::Idle);
        {
            // The keeper must outlast a trial, since that may end with its window.
            const DeviceReservation trial("auto", machine.id());
            Shutdowns impatient(workspace.machines, workspace.history, {});
            impatient.review();
            QVERIFY(impatient.hasWork() && machine.state() == RemoteHost::State::Idle);
        }
        session.window().showJob(failed);
        session.click("keep-on");
        QVERIFY(!machine.willShutDown());

        // This computer was off from before the request could be carried out until the next day.
        const auto yesterday = fs::file_time_type::clock::now() - std::chrono::hours(20);
        for (const fs::path& job : {old, scratch / "paused"}) workspace.history.forget(job);
        for (const fs::path& file : {JobFolder(failed).events(), failed / ".remote"})
            fs::last_write_time(file, yesterday);
        machine.setShutdown({ShutdownOrder::State::Waiting, 1});
        workspace.shutdowns.review();
        QCOMPARE(machine.shutdown().failure.value().code, "shutdown_lapsed");
        QVERIFY(session.text("job-machine").contains("may still cost money") && !server.wasShutDown());

        workspace.shutdowns.request(machine, true);
        endedJob(workspace, scratch / "failed again", machine, "error");
        const Shutdowns impatient(workspace.machines, workspace.history, {});
        QTRY_COMPARE_WITH_TIMEOUT(machine.shutdown().state, ShutdownOrder::State::Done, kPatience);
        QVERIFY(server.wasShutDown());
    }

    static void aShutdownIsWeighedAgainAfterTheLoginAndNeedsTheResult() {
        const Scratch scratch;
        const SshServer server;
        Session session;
        Workspace& workspace = session.workspace();
        ListedMachine& machine = workspace.machines.save({server.machine()});
        workspace.shutdowns.request(machine, true);
        const JobFolder job(endedJob(workspace, scratch / "job", machine, "finished"));
        writeFileAtomically(remote::LinkFiles(job).unsettledMark(), "");
        QVERIFY(workspace.history.recordOf(job.root()).isSettled && !workspace.shutdowns.hasWork());
        fs::remove(remote::LinkFiles(job).unsettledMark());

        workspace.shutdowns.review();
        QCOMPARE(machine.state(), RemoteHost::State::Connecting);
        workspace.shutdowns.request(machine, false);
        QTRY_VERIFY_WITH_TIMEOUT(FileLock(machine.folder().shutdownLock()).tryLock(), kPatience);
        QVERIFY(!server.wasShutDown() && machine.shutdown() == ShutdownOrder());

        workspace.shutdowns.request(machine, true);
        remote::Journal journal(job);
        journal.addLate(RunFailed{{"remote.arrived_damaged", {{"name", "adapter.safetensors"}}}});
        journal.commit();
        workspace.history.refresh();
        const Shutdowns impatient(workspace.machines, workspace.history, {});
        QTRY_VERIFY_WITH_TIMEOUT(!machine.willShutDown(), kPatience);
        QVERIFY(!server.wasShutDown() && machine.shutdown().failure.value().code == "shutdown_lacks_result");
    }

    static void anIdleMachineIsToldOfAndKeepsTheOnlyCopyOfACheckpoint() {
        Scratch scratch;
        const SshServer server;
        Session session;
        Workspace& workspace = session.workspace();
        ListedMachine& machine = workspace.machines.save({server.machine("hall"), 2, "$"});
        const fs::path folder = endedJob(workspace, scratch / "job", machine, "stopped");
        remote::Journal journal{JobFolder(folder)};
        journal.addLate(CheckpointSaved{1, "checkpoints/step-1"});
        journal.commit();
        const fs::path there = scratch.write(server.folderThere(folder).checkpoint(1).state(), "state");
        session.window().showJob(folder);
        machine.look();
        QTRY_VERIFY_WITH_TIMEOUT(session.text("job-machine").startsWith("hall stays on"), kPatience);
        photograph(session, "remote-idle");

        workspace.moves.start(folder, {.cleansUp = true});
        QTRY_VERIFY_WITH_TIMEOUT(session.text("job-machine").contains("the only copy"), kPatience);
        QVERIFY(!remote::recordOf(JobFolder(folder)) && fs::exists(there));
    }

    static void aPauseWaitsForASilentMachineAndTheDesktopHearsOfIt() {
        SilentMachine hall(/*hasCheckpoint=*/false);
        Session& session = hall.session;
        const WrittenJob& job = hall.job;
        writeFileAtomically(remote::LinkFiles(job.folder()).unsettledMark(), "");
        remote::LinkStatus{.isAlive = true, .heardAt = eventTime() - 60}.save(job.folder());
        session.drop(job.folder().root());
        session.click("stop");
        session.reopen();
        session.window().showJob(job.folder().root());
        QTRY_VERIFY_WITH_TIMEOUT(session.text("job-machine").contains("until the pause gets through"), kPatience);
        photograph(session, "remote-pausing");

        Stalls stalls(session.workspace().history, {});
        QStringList told;
        connect(&stalls, &Stalls::found, &stalls, [&](const QString& name, const Message& problem) {
            told << name + ' ' + QString::fromStdString(problem.code);
        });
        const auto review = [&] {
            stalls.review();
            return told;
        };
        QTRY_VERIFY_WITH_TIMEOUT(!review().isEmpty(), kPatience);
        QCOMPARE(review(), QStringList{"hall ssh.unreachable"});
    }

    static void aMachinesEventsNameNoOutsideFileAndLeakNoAddress() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 10);
        job.start(0);
        for (int index = 0; const char* path : {"/etc/hostname", "previews/../../secret.txt"})
            job.write("preview", {{"step", 0}, {"path", path}, {"reference", path}, {"index", index++}});
        job.write("warning", {{"code", "gpu_unusable"}, {"arguments", {{"problem", {{"code", 7}}}}}});
        job.write("error", {{"code", "unexpected"},
                            {"arguments", {{"detail", "lost ann@gpu7 at 203.0.113.9 or gpu7.example.com"}}}});
        job.die();
        remote::assignMachine(job.folder(), "gone", "Ann's box");
        LocalHost host;
        const JobMonitor monitor(host, job.folder().root());
        QCOMPARE(monitor.progress().previews.size(), 2);
        for (const auto& [index, byStep] : monitor.progress().previews)
            QVERIFY(liesInside(byStep.at(0).file.path, job.folder().root()) &&
                    liesInside(byStep.at(0).reference, job.folder().root()));
        QVERIFY(!monitor.progress().warnings.at(0).text(Language::English).empty());
        const QString report = QString::fromStdString(diagnosticsOf(monitor, {}));
        QVERIFY(report.contains("on_another_machine") && report.contains("lost"));
        for (const char* secret : {"ann@", "gpu7", "203.0", "Ann"}) QVERIFY2(!report.contains(secret), secret);
    }
};

const Suite<MachineListTests> kMachineListSuite;

}  // namespace danlu::test

#include "machine_list_test.moc"
