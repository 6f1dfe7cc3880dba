#include "app/remote/ssh/ssh_process.h"

#include <sys/stat.h>

#include <QCryptographicHash>
#include <QDir>
#include <QLocalServer>
#include <QLocalSocket>
#include <QRegularExpression>
#include <csignal>

#include "app/format.h"
#include "app/remote/ssh/askpass.h"
#include "base/installation.h"

namespace danlu {
namespace {

constexpr const char* kLoginMark = "DANLU-LOGGED-IN\n";
constexpr int kSshsOwnFailure = 255;
/// The time that the user takes to answer does not count.
constexpr std::chrono::seconds kLoginPatience{45};
/// A socket's path may have 107 bytes, and ssh adds 17 while it makes one.
constexpr qsizetype kLongestSocketFolder = 70;

/// The first value of an option counts, so these go before the user's config.
QStringList fixedSshOptions() {
    QStringList options{"-T", "-a", "-x"};
    for (const char* option : {"ClearAllForwardings=yes", "Tunnel=no", "PermitLocalCommand=no", "RemoteCommand=none",
                               "SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no", "BatchMode=no",
                               "LogLevel=INFO", "ServerAliveInterval=5", "ServerAliveCountMax=4"}) {
        options << "-o" << option;
    }
    return options;
}

QString socketFolderOr(const QString& wanted) {
    static const QRegularExpression kPlainFolder(R"(\A/[\w./-]+\z)");
    return wanted.size() <= kLongestSocketFolder - 15 && kPlainFolder.match(wanted).hasMatch() ? wanted : "/tmp";
}

/// A connection that a jump host carries has no address, and ends before ssh has greeted the machine.
bool failedAtJumpHost(const QString& log) {
    return log.contains("UNKNOWN port") &&
           (log.contains("kex_exchange_identification") || log.trimmed().count('\n') == 0);
}

QString lastLineOf(const QString& text) {
    constexpr int kLongestDetail = 300;
    return text.trimmed().section('\n', -1).trimmed().left(kLongestDetail);
}

}  // namespace

SshProcess::SshProcess(SshConnection& connection, const QByteArray& fixedScript, remote::Descriptor socket)
    : m_connection(connection),
      m_target(connection.target()),
      m_socket(std::move(socket)),
      m_folder(socketFolderOr(QDir::tempPath()) + "/danlu-XXXXXX"),
      m_askpass(new QLocalServer(this)) {
    // The user's login shell reads this line, and in this form sh, zsh, fish and csh all agree on it.
    const QByteArray script = "printf '" + QByteArray(kLoginMark) + "' >&2\n" + fixedScript;
    m_command = "exec bash --norc -c 'eval \"$(echo " + script.toBase64() + " | base64 -d)\"'";
    connect(m_askpass, &QLocalServer::newConnection, this, &SshProcess::takeQuestion);
    connect(&m_process, &QProcess::readyReadStandardError, this, &SshProcess::readComplaints);
    connect(&m_process, &QProcess::finished, this, &SshProcess::finish);
    connect(&m_process, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) fail({"ssh.missing"});
    });
    connect(&m_keyRemoval, &QProcess::stateChanged, this, [this](QProcess::ProcessState state) {
        if (state == QProcess::NotRunning) start();
    });
    m_patience.setSingleShot(true);
    connect(&m_patience, &QTimer::timeout, this, [this] {
        fail({"ssh.unreachable", {{"host", m_target.host().toStdString()}, {"detail", Message{"ssh.timed_out"}}}});
    });
    if (m_folder.isValid() && m_askpass->listen(m_folder.filePath("askpass"))) {
        start();
    } else {
        fail({"folder_unwritable", {{"path", QDir::tempPath().toStdString()}, {"reason", systemReason(errno)}}});
    }
}

SshProcess::~SshProcess() {
    m_keyRemoval.disconnect(this);
    m_keyRemoval.waitForFinished();
    m_process.disconnect(this);
    kill();
    m_process.waitForFinished();
    m_connection.withdrawQuestionsOf(*this);
}

QStringList SshProcess::sharedLoginOf(const SshTarget& target) {
    const QByteArray folder = QFile::encodeName(socketFolderOr(qEnvironmentVariable("XDG_RUNTIME_DIR")) + "/danlu-" +
                                                QString::number(::getuid()));
    ::mkdir(folder.constData(), 0700);
    // Whoever can enter that folder can use the login.
    struct stat status{};
    if (::lstat(folder.constData(), &status) != 0 || status.st_mode != (S_IFDIR | 0700) || status.st_uid != ::getuid())
        return {};
    const QByteArray name = QCryptographicHash::hash(target.line().toUtf8(), QCryptographicHash::Sha256).toHex();
    return {"-S", QString::fromLocal8Bit(folder + '/' + name.left(16))};
}

void SshProcess::start() {
    QStringList arguments = fixedSshOptions() + QStringList{"-E", logFile()};
    const QStringList shared = m_listensToJumpHost ? QStringList() : sharedLoginOf(m_target);
    if (!shared.isEmpty()) arguments << shared << "-o" << "ControlMaster=auto" << "-o" << "ControlPersist=600";
    // Whatever the config says, only the key that the user has just seen may take the old one's place.
    if (!m_offendingFile.isEmpty()) arguments << "-o" << "StrictHostKeyChecking=ask";
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    environment.insert("SSH_ASKPASS", toQString(programFolder() / "danlu"));
    environment.insert("SSH_ASKPASS_REQUIRE", "force");
    environment.insert(kAskpassSocketVariable, m_askpass->fullServerName());
    m_process.setProcessEnvironment(environment);
    m_process.setChildProcessModifier([socket = m_socket.get()] {
        ::setsid();
        if (socket < 0) return;
        ::dup2(socket, STDIN_FILENO);
        ::dup2(socket, STDOUT_FILENO);
    });
    QFile::remove(logFile());
    m_complaints.clear();
    m_answered.clear();
    m_patience.start(kLoginPatience);
    m_process.start("ssh", arguments + m_target.options + QStringList{"--", m_target.destination, m_command});
}

void SshProcess::takeQuestion() {
    QLocalSocket* asker = m_askpass->nextPendingConnection();
    connect(asker, &QLocalSocket::readyRead, this, [this, asker] {
        if (!asker->canReadLine() || m_hasEnded) return;
        m_asker = asker;
        m_patience.stop();
        m_connection.ask(*this, questionFromPrompt(QString::fromLocal8Bit(QByteArray::fromBase64(asker->readLine()))));
    });
}

void SshProcess::answer(const SshQuestion& question, const QString& text) {
    if (question.kind == SshQuestion::Kind::ChangedHostKey) {
        m_listensToJumpHost = false;
        m_keyRemoval.start("ssh-keygen", {"-f", m_offendingFile, "-R", question.subject});
        return;
    }
    m_answered.insert(question.prompt);
    m_patience.start(kLoginPatience);
    // A pasted password often ends with a line break.
    const QString line = question.isAboutHostKey() ? "yes" : QString(text).remove('\r').remove('\n');
    if (m_asker) m_asker->write(line.toLocal8Bit() + '\n');
}

void SshProcess::readComplaints() {
    constexpr qsizetype kLongestComplaints = 16 << 10;
    m_complaints += m_process.readAllStandardError();
    const qsizetype mark = m_isLoggedIn ? -1 : m_complaints.indexOf(kLoginMark);
    if (mark >= 0) m_complaints.remove(0, mark + static_cast<qsizetype>(qstrlen(kLoginMark)));
    m_complaints = m_complaints.right(kLongestComplaints);
    if (mark < 0) return;
    m_isLoggedIn = true;
    m_patience.stop();
    Q_EMIT loggedIn();
}

void SshProcess::finish() {
    if (m_hasEnded) return;
    readComplaints();
    m_patience.stop();
    m_connection.withdrawQuestionsOf(*this);
    SshOutcome outcome{.exitCode = m_process.exitCode(), .complaints = QString::fromUtf8(m_complaints)};
    if (!m_isLoggedIn) {
        QFile file(logFile());
        const QString log =
            file.open(QIODevice::ReadOnly) ? QString::fromLocal8Bit(file.read(1 << 16)).remove('\r') : "";
        if (failedAtJumpHost(log) && m_answered.isEmpty() && !std::exchange(m_listensToJumpHost, true)) return start();
        if (askAboutChangedKey(log)) return;
        outcome.failure = failureToLogIn(log);
    } else if (m_process.exitStatus() == QProcess::CrashExit || outcome.exitCode == kSshsOwnFailure) {
        outcome.failure = {"ssh.lost", {{"host", m_target.host().toStdString()}}};
    }
    end(outcome);
}

bool SshProcess::askAboutChangedKey(const QString& log) {
    static const QRegularExpression kChangedKey(
        R"(The fingerprint for the (\S+) key sent by the remote host is\n(\w+:[\w+/=:]+).*?\nOffending \S+ key in ([^\n]+):\d+\n.*?[Hh]ost key for (\S+) has changed)",
        QRegularExpression::DotMatchesEverythingOption);
    // The log has only ssh's own words. A jump host's ssh complains on standard error, where a banner could say the
    // same, so that counts only if the machine itself was never reached.
    const bool isOfJumpHost = failedAtJumpHost(log);
    const QRegularExpressionMatch found =
        kChangedKey.match(isOfJumpHost ? QString::fromLocal8Bit(m_complaints).remove('\r') : log);
    if (!found.hasMatch() || !m_offendingFile.isEmpty() || (isOfJumpHost && !found.captured(3).contains("known_hosts")))
        return false;
    m_offendingFile = found.captured(3);
    m_connection.ask(*this, {SshQuestion::Kind::ChangedHostKey, found.captured(4), found.captured(1), found.captured(2),
                             found.captured(0)});
    return true;
}

Message SshProcess::failureToLogIn(const QString& log) const {
    const QString complaints = QString::fromLocal8Bit(m_complaints);
    // A jump host's failure only closes the connection, and its own words say more.
    const bool isTelling = !log.trimmed().isEmpty() && !failedAtJumpHost(log);
    const QString said = isTelling || complaints.trimmed().isEmpty() ? log : complaints;
    const char* code = "ssh.unreachable";
    if (said.contains("Permission denied") || said.contains("authentication failures")) code = "ssh.denied";
    if (said.contains("Host key verification failed")) code = "ssh.key_rejected";
    return {code, {{"host", m_target.host().toStdString()}, {"detail", lastLineOf(said).toStdString()}}};
}

void SshProcess::kill() {
    const auto process = static_cast<pid_t>(m_process.processId());
    // Until the login, its jump hosts and its askpass go with it. Afterwards the shared login needs the former.
    if (process > 0 && !m_isLoggedIn) ::kill(-process, SIGKILL);
    m_process.kill();
}

void SshProcess::fail(const Message& failure) {
    if (m_hasEnded) return;
    end({.failure = failure});
    kill();
    m_connection.withdrawQuestionsOf(*this);
}

void SshProcess::end(const SshOutcome& outcome) {
    m_hasEnded = true;
    m_patience.stop();
    // Later, since whoever hears it may destroy this.
    QTimer::singleShot(0, this, [this, outcome] { Q_EMIT ended(outcome); });
}

}  // namespace danlu
