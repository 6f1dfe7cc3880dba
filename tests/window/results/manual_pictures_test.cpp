#include <QProcess>
#include <QScopeGuard>
#include <QTest>

#include "app/format.h"
#include "base/installation.h"
#include "helpers/other_machines.h"
#include "helpers/photographs.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// Takes the pictures of docs/images, if DANLU_SCREENSHOTS names a folder for them.
class ManualPictures : public QObject {
    Q_OBJECT

    static fs::path spokenSentences(Scratch& scratch) {
        const QStringList sentences{"The furnace is lit at dawn.",           "Bring the water to a gentle boil.",
                                    "A red kite circled above the harbour.", "She counted 3 boats on the river.",
                                    "Nobody knew where the path would end.", "The bread was still warm when we left."};
        for (int index = 0; index < sentences.size(); ++index) {
            const std::string name = "voices/ann/00" + std::to_string(index + 1) + ".txt";
            const fs::path sound = scratch.write(name, sentences.at(index).toStdString()).replace_extension(".wav");
            if (QProcess::execute("espeak-ng", {"-w", toQString(sound), sentences.at(index)}) != 0)
                throw std::runtime_error("The pictures need espeak-ng");
        }
        return scratch / "voices";
    }

    static bool hasScanned(const Session& session, const DatasetModel& dataset, int usable) {
        return session.failureBefore([&] { return dataset.usableCount() == usable; }).isEmpty();
    }

private Q_SLOTS:
    void initTestCase() {
        if (qEnvironmentVariableIsEmpty("DANLU_SCREENSHOTS")) QSKIP("DANLU_SCREENSHOTS is not set");
    }

    void clips() {
        const Scratch scratch;
        fs::copy(starterDatasetFolder(), scratch / "clips", fs::copy_options::recursive);
        QVERIFY(fs::remove(scratch / "clips/blue_square_left.txt"));
        const auto files = std::distance(fs::directory_iterator(scratch / "clips"), {});
        Session session;
        session.drop(scratch / "clips");
        QVERIFY(hasScanned(session, session.workspace().dataset, static_cast<int>(files / 2)));
        photograph(session, "clips");
    }

    void recordings() {
        Scratch scratch;
        Session session;
        session.drop(spokenSentences(scratch));
        QVERIFY(hasScanned(session, session.workspace().dataset, 6));
        photograph(session, "recordings", [&] { session.clickRow("items", 3); });
    }

    void goalAndPlan() {
        const Scratch empty;
        const ScopedVariable cache("HF_HOME", empty.path().c_str());
        Session session;
        session.click("new-job");
        photograph(session, "goal");
        JobDraft& draft = session.workspace().draft;
        draft.form().chooseRelease("Wan-AI/Wan2.1-T2V-14B");
        draft.form().apply({{"parallel.devices", "4x4090"}, {"parallel.host_memory", "128GiB"}});
        session.window().showWizard(WizardStep::Hardware);
        photograph(session, "plan", [&] { QTRY_VERIFY_WITH_TIMEOUT(draft.plan().fits(), kPatience); });
    }

    /// The machine is only described, as one that was seen before, and nothing connects to it.
    void machines() {
        Session session;
        const RemoteMachine rented{.name = "Rented H100s", .target = SshTarget::parse("ssh -p 12345 root@example.com")};
        addSeenMachine(session.workspace(), {rented, 4.8, "$"}, 2);
        session.click("nav-machines");
        photograph(session, "machines");
    }

    void job() {
        Scratch scratch;
        Session session;
        session.drop(scratch.write(
            "starter/job.toml",
            "model.path = 'starter'\ndata.path = 'starter'\nparallel = { devices = 'cpu:2', stage = 3 }"));
        const std::shared_ptr<JobMonitor> starter = session.workspace().history.open(scratch / "starter");
        session.click("resume");
        const auto stopEngine = qScopeGuard([&] {
            if (starter->folder().isRunning()) starter->send({Command::Kind::Stop});
            QVERIFY(QTest::qWaitFor([&] { return !starter->folder().isRunning(); }, kPatience));
        });
        for (const int step : {100, 200, 305})
            QCOMPARE(session.failureBefore([&] { return starter->progress().step >= step; }), "");
        photograph(session, "job");
    }

    void voice() {
        Scratch scratch;
        spokenSentences(scratch);
        scratch.write("voices/ann/004.txt", "She counted three boats on the river.");
        fs::create_directory_symlink(sourceFolder() / "tests/golden/cosyvoice/v2", scratch / "miniature");
        Session session;
        session.drop(scratch.write(
            "narrator/job.toml",
            "goal = 'voice'\nmodel.path = '../miniature'\ndata.path = '../voices'\n"
            "train = { epochs = 4, batch = 2 }\nparallel.devices = 'cpu:1'\n"
            "preview = { prompts = ['The tea is still too hot to drink.'], max_tokens = 50, steps = 2 }"));
        session.click("resume");
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Finished"; }), "");
        photograph(session, "voice", [&] { session.click("tab-overview"); });
    }
};

const Suite<ManualPictures> kManualPicturesSuite;

}  // namespace danlu::test

#include "manual_pictures_test.moc"
