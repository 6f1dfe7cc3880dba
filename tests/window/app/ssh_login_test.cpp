#include <QTest>

#include "app/format.h"
#include "app/remote/remote_host.h"
#include "base/installation.h"
#include "helpers/fixtures.h"
#include "helpers/ssh_server.h"
#include "support/suite.h"

namespace danlu::test {

class SshLoginTests : public QObject {
    Q_OBJECT

    using Kind = SshQuestion::Kind;
    using State = RemoteHost::State;

    struct Ran {
        QStringList lines;
        std::int64_t sentBytes = 0;
        std::optional<SshOutcome> outcome;
        std::unique_ptr<QObject> run;

        Ran(SshConnection& ssh, const SshScript& script)
            : run(ssh.run(script, {[this](const QString& line) { lines << line; },
                                   [this](std::int64_t sent, std::int64_t) { sentBytes = sent; },
                                   [this](const SshOutcome& ended) { outcome = ended; }})) {}

        /// Empty if the script ran.
        QString failure() {
            if (!QTest::qWaitFor([this] { return outcome.has_value(); }, kPatience)) return "no end";
            return QString::fromStdString(outcome->failure.value_or(Message()).code);
        }
    };

    static SshQuestion nextQuestion(SshConnection& ssh) {
        if (!QTest::qWaitFor([&] { return ssh.question().has_value(); }, 30'000))
            throw std::runtime_error("No question");
        return ssh.question().value();
    }

    static State outcomeOfConnecting(RemoteHost& host) {
        host.connectNow();
        std::ignore = QTest::qWaitFor([&] { return host.state() != State::Connecting; }, kPatience);
        return host.state();
    }

    /// Ends the shared login, as a lost network does.
    static void interrupt(SshServer& server) {
        server.network().cut();
        QTest::qWait(200);
        server.network().restore();
    }

private Q_SLOTS:
    void aScriptGetsItsInputAndIsHeardWithoutTheLoginsNoise() {
        SshServer server;
        Scratch scratch;
        SshConnection ssh(server.machine().target);
        const fs::path file = scratch.write("a 'file'", std::string(3'000'000, 'x'));
        Ran ran(ssh, {R"(read -r name; echo "$name"; wc -c; echo "$HOME"; echo oh >&2; printf end; exit 7)",
                      "$(a) '名'\n", file});
        QCOMPARE(ran.failure(), "");
        QCOMPARE(ran.lines, (QStringList{"$(a) '名'", "3000000", toQString(server.home()), "end"}));
        QCOMPARE(ran.outcome->exitCode, 7);
        QCOMPARE(ran.outcome->complaints, "oh\n");
        QCOMPARE(ran.sentBytes, 3'000'011);
        QCOMPARE(Ran(ssh, {"true", {}, scratch / "absent"}).failure(), "file_unreadable");

        Ran waiting(ssh, {"echo here; cat >/dev/null; while sleep 0.1; do echo; done"});
        QTRY_VERIFY_WITH_TIMEOUT(!waiting.lines.isEmpty(), kPatience);
        server.network().cut();
        QCOMPARE(waiting.failure(), "ssh.lost");
        QCOMPARE(Ran(ssh, {"true"}).failure(), "ssh.unreachable");
    }

    void aNewHostKeyIsAskedAbout() {
        const SshServer server({.isKnown = false});
        SshConnection ssh(server.machine().target);
        QCOMPARE(Ran(ssh, {"true"}).failure(), "ssh.needs_trust");
        ssh.setAttended(true);
        Ran declined(ssh, {"true"});
        const SshQuestion question = nextQuestion(ssh);
        QCOMPARE(question.kind, Kind::NewHostKey);
        QCOMPARE(question.fingerprint, server.fingerprint());
        QCOMPARE(question.keyType, "ED25519");
        ssh.decline();
        QCOMPARE(declined.failure(), "ssh.declined");
        QCOMPARE(readFile(server.knownHosts()), "");

        Ran trusted(ssh, {"true"});
        nextQuestion(ssh);
        ssh.answer();
        QCOMPARE(trusted.failure(), "");
        QVERIFY(!readFile(server.knownHosts()).empty());
    }

    void aChangedHostKeyIsAskedAbout_data() {
        QTest::addColumn<QString>("option");
        QTest::newRow("of the machine") << "";
        QTest::newRow("of a jump host") << " -J gate";
    }

    void aChangedHostKeyIsAskedAbout() {
        QFETCH(QString, option);
        SshServer server;
        const std::string other =
            "other.example " + readFile(server.knownHosts()).substr(readFile(server.knownHosts()).find(' ') + 1);
        writeFileAtomically(server.knownHosts(), other + readFile(server.knownHosts()));
        const std::string before = readFile(server.knownHosts());
        server.changeHostKey();
        SshConnection ssh(SshTarget::parse(server.line() + option));
        QCOMPARE(Ran(ssh, {"true"}).failure(), "ssh.needs_trust");
        ssh.setAttended(true);
        Ran declined(ssh, {"touch \"$HOME/ran\""});
        QCOMPARE(nextQuestion(ssh).kind, Kind::ChangedHostKey);
        QCOMPARE(nextQuestion(ssh).fingerprint, server.fingerprint());
        ssh.decline();
        QCOMPARE(declined.failure(), "ssh.declined");
        QCOMPARE(readFile(server.knownHosts()), before);
        QVERIFY(!fs::exists(server.home() / "ran"));

        // The key changes once more after the user has seen it, and that one is not taken on trust.
        Ran trusted(ssh, {"echo in"});
        nextQuestion(ssh);
        server.changeHostKey();
        ssh.answer();
        QCOMPARE(nextQuestion(ssh).fingerprint, server.fingerprint());
        ssh.answer();
        QCOMPARE(trusted.failure(), "");
        QCOMPARE(trusted.lines, QStringList{"in"});
        QVERIFY(readFile(server.knownHosts()).starts_with(other));
    }

    void aSecretIsAskedForOnceAndKeptOnlyInMemory_data() {
        QTest::addColumn<bool>("isPassword");
        QTest::newRow("password") << true;
        QTest::newRow("passphrase") << false;
    }

    void aSecretIsAskedForOnceAndKeptOnlyInMemory() {
        QFETCH(bool, isPassword);
        SshServer server({.login = isPassword ? SshServer::Login::Password : SshServer::Login::KeyWithPassphrase});
        Scratch scratch;
        const fs::path wrapper =
            scratch.write("ssh", "#!/bin/sh\n{ echo \"$@\"; env; } >>\"$0.log\"\nPATH=${PATH#*:} exec ssh \"$@\"\n");
        fs::permissions(wrapper, fs::perms::owner_all);
        const ScopedVariable path("PATH", scratch.path().c_str() + (':' + qgetenv("PATH")));
        const ScopedVariable temporary("TMPDIR", scratch.path().c_str());
        SshConnection keeper(server.machine().target);
        QCOMPARE(Ran(keeper, {"true"}).failure(), "ssh.needs_password");

        SshConnection ssh(server.machine().target);
        ssh.setAttended(true);
        Ran first(ssh, {"true"});
        QCOMPARE(nextQuestion(ssh).kind, isPassword ? Kind::Password : Kind::Passphrase);
        QVERIFY(!nextQuestion(ssh).isRetry);
        ssh.answer("wrong");
        QVERIFY(nextQuestion(ssh).isRetry);
        ssh.answer(server.secret() + '\n');
        QCOMPARE(first.failure(), "");
        QCOMPARE(Ran(keeper, {"true"}).failure(), "");

        interrupt(server);
        ssh.setAttended(false);
        Ran again(ssh, {"true"});
        QCOMPARE(again.failure(), "");
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(scratch.path())) {
            if (entry.is_regular_file())
                QVERIFY(readFile(entry).find(server.secret().toStdString()) == std::string::npos);
        }
        QVERIFY(readFile(scratch / "ssh.log").find("SSH_ASKPASS=") != std::string::npos);
        ssh.logOut();
        QTRY_COMPARE(Ran(keeper, {"true"}).failure(), "ssh.needs_password");
    }

    void aNetworkThatFallsSilentCountsAsLost() {
        if (!qEnvironmentVariableIsSet("DANLU_LONG_TESTS")) QSKIP("It waits for half a minute");
        SshServer server;
        RemoteHost host(server.machine());
        QCOMPARE(outcomeOfConnecting(host), State::Connected);
        server.network().setDelay(std::chrono::hours(1));
        QTRY_COMPARE_WITH_TIMEOUT(host.state(), State::Failed, kPatience);
        server.network().setDelay({});
        QCOMPARE(outcomeOfConnecting(host), State::Connected);
    }

    void aMachineWithoutThisEngineSaysSo() {
        SshServer server({.hasEngine = false});
        RemoteHost host(server.machine());
        QCOMPARE(host.state(), State::Idle);
        QCOMPARE(outcomeOfConnecting(host), State::LacksEngine);
        server.replaceEngine(R"(printf '\nDANLU-SERVE {"protocol": 1, "version": "0.0.9"}\n'; cat >"$HOME/heard")");
        QCOMPARE(outcomeOfConnecting(host), State::OtherVersion);
        QVERIFY(host.problem().value().arguments.at("there") == "0.0.9");
        const Json otherBuild{{"protocol", 1}, {"version", programVersion()}, {"build", "another"}};
        server.replaceEngine("echo; echo 'DANLU-SERVE " + toLine(otherBuild) + "'; cat >/dev/null");
        QCOMPARE(outcomeOfConnecting(host), State::OtherVersion);
        server.replaceEngine("exec '" + (programFolder() / "danlu-cli").string() + "' \"$@\"");
        QCOMPARE(outcomeOfConnecting(host), State::Connected);
        QVERIFY(!host.problem());
        QCOMPARE(readFile(server.home() / "heard"), "");
    }
};

const Suite<SshLoginTests> kSshLoginSuite;

}  // namespace danlu::test

#include "ssh_login_test.moc"
