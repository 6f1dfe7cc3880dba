#include "app/remote/setup/machine_setup.h"

#include <QLineEdit>
#include <QTest>

#include "base/installation.h"
#include "helpers/fixtures.h"
#include "helpers/ssh_server.h"
#include "job/safekeeping.h"
#include "support/environment.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// A machine without an engine gets one through the real sshd. The runtime there is the one that this build uses, and
/// the kit is a stand-in round this build's engine, with the real launcher.
class MachineSetupTests : public QObject {
    Q_OBJECT

    struct Result {
        std::string problem = "no end";
        std::int64_t sentBytes = 0;
    };

    static Result setUp(const SshServer& server) {
        SshConnection ssh(server.machine().target);
        MachineSetup setup(ssh);
        Result result;
        connect(&setup, &MachineSetup::progressed, [&](const SetupProgress& progress) {
            result.sentBytes = std::max(result.sentBytes, progress.sentBytes);
        });
        connect(&setup, &MachineSetup::ended,
                [&](const std::optional<Message>& problem) { result.problem = problem ? toLine(*problem) : ""; });
        setup.start();
        std::ignore = QTest::qWaitFor([&] { return result.problem != "no end"; }, 240'000);
        return result;
    }

    static void writeProgram(const fs::path& file, const std::string& script) {
        makeFolder(file.parent_path());
        writeFileAtomically(file, script);
        fs::permissions(file, fs::perms::owner_all);
    }

    static void givePyTorch(const SshServer& server, const std::string& version) {
        writeProgram(server.home() / "miniconda3/bin/python3",
                     "#!/bin/sh\necho " + version + "\n[ \"$1\" = -c ] || echo /nowhere/torch\n");
    }

    static QByteArray makeKit(Scratch& scratch, const std::string& engine) {
        writeProgram(scratch / "kit/bin/danlu-cli", readFile(sourceFolder() / "packaging/kit/launcher.sh"));
        writeProgram(scratch / "kit/engine/danlu-cli", "#!/bin/sh\n" + engine + "\n");
        scratch.write("kit/engine/needs.txt", "9.9.0+test\n2.17\nsources\n");
        const fs::path kit = scratch / "kit.tar";
        QProcess::execute("tar", {"-cf", kit.c_str(), "-C", (scratch / "kit").c_str(), "."});
        return kit.c_str();
    }

    static std::string thisEngine() { return "exec '" + (programFolder() / "danlu-cli").string() + "' \"$@\""; }

    static std::string engineThere(const SshServer& server) {
        return fs::read_symlink(server.home() / ".danlu/engine").filename().string();
    }

    static void offerRuntime(const SshServer& server) {
        writeFileAtomically(server.home() / ".bashrc", "export DANLU_TORCH_PREFIX='" DANLU_TEST_RUNTIME "'\n");
    }

private Q_SLOTS:
    static void theKitServesWhereItsPyTorchIs() {
        Scratch scratch;
        const ScopedVariable kit("DANLU_KIT", makeKit(scratch, thisEngine()));
        const SshServer server({.hasEngine = false});
        givePyTorch(server, "9.9.0+test");
        QCOMPARE(setUp(server).problem, "");
        QVERIFY(engineThere(server).starts_with("kit-"));
        QVERIFY(nameIsTaken(server.home() / ".danlu/engine/share/danlu/starter/job.toml"));

        const Result again = setUp(server);
        QCOMPARE(again.problem, "");
        QCOMPARE(again.sentBytes, 0);
    }

    static void thePageSetsANewMachineUpByItselfAndAnOldOneOnRequest() {
        Scratch scratch;
        const ScopedVariable kit("DANLU_KIT", makeKit(scratch, thisEngine()));
        const SshServer server({.hasEngine = false});
        givePyTorch(server, "9.9.0+test");
        Session session;
        session.click("nav-machines");
        session.click("add-machine");
        session.find<QLineEdit>("ssh-line").setText(server.line());
        session.click("save-machine");
        QTRY_VERIFY_WITH_TIMEOUT(session.visible("setup-stage"), kPatience);
        QTRY_VERIFY_WITH_TIMEOUT(session.visible("machine-hardware"), kPatience);
        QVERIFY(session.text("machine-state") == "Connected" && engineThere(server).starts_with("kit-"));

        fs::remove(server.home() / ".danlu/engine");
        writeProgram(server.home() / ".danlu/engines/kit-old/bin/danlu-cli",
                     "#!/bin/sh\n[ $1 = serve ] || exec echo 0.0.9\n"
                     R"(printf '\nDANLU-SERVE {"protocol": 1, "version": "0.0.9"}\n'; cat >/dev/null)");
        fs::create_symlink("engines/kit-old", server.home() / ".danlu/engine");
        session.reopen();
        session.click("nav-machines");
        session.click("connect-machine");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("machine-state"), "Another version", kPatience);
        QCOMPARE(engineThere(server), "kit-old");
        session.click("set-up-machine");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("machine-state"), "Connected", kPatience);
    }

    static void anotherBuildIsBroughtIntoLine() {
        Scratch scratch;
        const ScopedVariable kit("DANLU_KIT", makeKit(scratch, thisEngine()));
        const SshServer server({.hasEngine = false});
        givePyTorch(server, "9.9.0+test");
        writeProgram(server.home() / ".danlu/engines/kit-old/bin/danlu-cli", "#!/bin/sh\necho 0.0.1\n");
        fs::create_symlink("engines/kit-old", server.home() / ".danlu/engine");
        QCOMPARE(setUp(server).problem, "");
        QCOMPARE(readFile(server.home() / ".danlu/engine/build-id"), MachineSetup::buildId().toStdString() + "\n");
        QVERIFY(!nameIsTaken(server.home() / ".danlu/engines/kit-old"));
    }

    static void whereTheKitFailsThisEngineGoesWithTheRuntime() {
        Scratch scratch;
        const ScopedVariable kit("DANLU_KIT", makeKit(scratch, "echo 0.0.1"));
        const SshServer server({.hasEngine = false});
        givePyTorch(server, "9.9.0+test");
        offerRuntime(server);
        QCOMPARE(setUp(server).problem, "");
        QVERIFY(engineThere(server).starts_with("engine-"));

        // It finds its resources, and the converter for an encoding, in what was sent.
        scratch.write("data/a.txt", "\xD2\xBB\xD6\xBB\xB9\xB7");
        fs::copy(starterDatasetFolder() / "red_circle_down.mp4", scratch / "data/a.mp4");
        QProcess engine;
        engine.start(
            (server.home() / ".danlu/engine/bin/danlu-cli").c_str(),
            {"dataset", (scratch / "data").c_str(), "--model", "starter", "--set", "data.encoding=gbk", "--json"});
        QVERIFY(engine.waitForFinished(120'000));
        QVERIFY2(engine.readAllStandardOutput().contains("一只狗"), engine.readAllStandardError());
    }

    static void aFailureIsToldAndLeavesNoEngine() {
        Scratch scratch;
        const ScopedVariable kit("DANLU_KIT", makeKit(scratch, thisEngine()));
        SshServer server({.hasEngine = false});
        givePyTorch(server, "9.9.0+test");
        writeProgram(server.home() / "bin/tar",
                     "#!/bin/sh\ncat >/dev/null\necho 'tar: No space left on device' >&2\nexit 2\n");
        writeFileAtomically(server.home() / ".bashrc", "PATH=~/bin:$PATH\n");
        QVERIFY(setUp(server).problem.find("setup.home_full") != std::string::npos);
        QVERIFY(fs::is_empty(server.home() / ".danlu/engines"));

        writeProgram(server.home() / "bin/uname", "#!/bin/sh\necho Linux aarch64\n");
        QVERIFY(setUp(server).problem.find("setup.system") != std::string::npos);
        QVERIFY(!nameIsTaken(server.home() / ".danlu/engine"));
    }

    static void routesFollowWhatTheMachineHas() {
        const SetupFacts here{{"kit 2.11.0+cu130 2.35", "libraries abc"}};
        const auto pythonOf = [&](const QStringList& there) { return setupRoutes(here, {there}, "1").front().python; };
        QCOMPARE(pythonOf({"glibc 2.39", "torch 2.8.0 /a", "torch 2.11.0+cu130 /my env/python3"}), "/my env/python3");
        QCOMPARE(pythonOf({"glibc 2.39", "torch 2.11.0+cpu /a"}), "");
        QCOMPARE(pythonOf({"glibc 2.4", "torch 2.11.0+cu130 /a"}), "");
        QCOMPARE(setupRoutes({{"libraries abc"}}, {}, "1").front().parts, (QStringList{"libraries-abc", "engine-1"}));
    }
};

const Suite<MachineSetupTests> kMachineSetupSuite;

}  // namespace danlu::test

#include "machine_setup_test.moc"
