#include "helpers/ssh_server.h"

#include <pwd.h>

#include <QProcess>
#include <QStandardPaths>

#include "app/format.h"
#include "base/installation.h"
#include "remote/child.h"
#include "remote/job_record.h"
#include "remote/launch_record.h"

namespace danlu::test {
namespace {

QString runKeygen(const QStringList& arguments) {
    QProcess keygen;
    keygen.start("ssh-keygen", arguments);
    if (!keygen.waitForFinished(-1) || keygen.exitCode() != 0) throw std::runtime_error("ssh-keygen failed");
    return keygen.readAllStandardOutput();
}

void makeSshKey(const fs::path& file, const QString& passphrase = {}) {
    fs::remove(file);
    runKeygen({"-q", "-t", "ed25519", "-a", "1", "-C", "", "-N", passphrase, "-f", toQString(file)});
}

void writeShellScript(const fs::path& file, const std::string& text) {
    makeFolder(file.parent_path());
    writeFileAtomically(file, "#!/bin/sh\n" + text + "\n");
    fs::permissions(file, fs::perms::owner_all);
}

std::string sshdProgram() {
    const QString found = QStandardPaths::findExecutable("sshd", {"/usr/sbin", "/usr/bin", "/usr/local/sbin"});
    if (found.isEmpty()) throw std::runtime_error("These tests need sshd; install openssh-server");
    return found.toStdString();
}

std::string sshdPreload() {
    return (programFolder() / "../lib/libsshd_preload.so").lexically_normal();
}

}  // namespace

SshServer::SshServer(const Options& options) : m_secret(QString::fromStdString("pa ss'$" + remote::randomId())) {
    std::ignore = sshdProgram();
    // As root, sshd wants this empty folder, which its service makes when it starts.
    if (std::error_code ignored; ::geteuid() == 0) fs::create_directory("/run/sshd", ignored);
    makeSshKey(m_folder / "host_key");
    makeSshKey(m_folder / "user_key", options.login == Login::KeyWithPassphrase ? m_secret : "");
    writeShellScript(home() / ".danlu/shutdown", R"(touch "$HOME/was-shut-down")");
    writeFileAtomically(home() / ".bashrc", "echo 'Welcome to the GPU cloud'; printf 'no line break'; echo sigh >&2\n");
    m_folder.write("banner", "Authorised users only\n");
    if (options.hasEngine) {
        makeFolder(home() / ".danlu/engine/bin");
        fs::create_symlink(programFolder() / "danlu-cli", home() / ".danlu/engine/bin/danlu-cli");
    }
    m_relay.emplace([this](const remote::Descriptor& connection) { startDaemon(connection); });
    writeConfigs(options.login);
    const std::string known =
        "[127.0.0.1]:" + std::to_string(m_relay->port()) + " " + readFile(m_folder / "host_key.pub");
    writeFileAtomically(knownHosts(), options.isKnown ? known : "");
}

SshServer::~SshServer() {
    m_relay.reset();
    setDiskFull(false);
    std::vector<JobFolder> jobs;
    std::error_code gone;
    for (fs::recursive_directory_iterator entry(home(), gone), end; !gone && entry != end; entry.increment(gone)) {
        const JobFolder job(entry->path().parent_path());
        if (entry->path() == job.launchRecord()) jobs.push_back(job);
    }
    for (const JobFolder& job : jobs) {
        for (int tries = 0; tries < 600 && remote::LaunchRecord::of(job).value_or(remote::LaunchRecord()).alive;
             ++tries) {
            job.send({Command::Kind::Stop});
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        }
    }
}

void SshServer::writeConfigs(Login login) {
    const auto file = [this](const char* name) { return '"' + (m_folder / name).string() + "\"\n"; };
    const std::string port = std::to_string(m_relay->port());
    std::string variables = "\"HOME=" + home().string() + "\" \"LD_PRELOAD=" + sshdPreload() + '"';
    // The same threads give the same sums at both ends.
    for (const char* name : {"OMP_NUM_THREADS", "OMP_WAIT_POLICY", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"}) {
        if (qEnvironmentVariableIsSet(name))
            variables += std::string(" \"") + name + "=" + qgetenv(name).toStdString() + '"';
    }
    const bool takesPassword = login == Login::Password;
    m_folder.write("sshd_config",
                   "HostKey " + file("host_key") + "AuthorizedKeysFile " + file("user_key.pub") + "Banner " +
                       file("banner") + "SetEnv " + variables + " DANLU_TEST_FULL_DISK=" + file("disk-is-full") +
                       (takesPassword ? "AuthenticationMethods password\n" : "PasswordAuthentication no\n") +
                       "PermitOpen 127.0.0.1:" + port +
                       "\nKbdInteractiveAuthentication no\nPermitRootLogin yes\nPermitUserRC no\nStrictModes no\n");
    // The usual exchange of keys takes ten times the CPU.
    m_folder.write("ssh_config", "Host box gate\nHostName 127.0.0.1\nPort " + port + "\nUser " +
                                     ::getpwuid(::geteuid())->pw_name + "\nIdentityFile " + file("user_key") +
                                     "UserKnownHostsFile " + file("known_hosts") +
                                     "GlobalKnownHostsFile /dev/null\nIdentitiesOnly yes\nIdentityAgent none\n"
                                     "KexAlgorithms curve25519-sha256\n");
}

void SshServer::startDaemon(const remote::Descriptor& connection) const {
    const remote::Program daemon{
        {"/bin/sh", "-c", R"(exec "$0" -i -e -f "$1" >&0)", sshdProgram(), m_folder / "sshd_config"},
        {{"LD_PRELOAD", sshdPreload()}, {"DANLU_TEST_PASSWORD", m_secret.toStdString()}}};
    remote::startDetached(daemon, connection, m_folder / "sshd.log");
}

QString SshServer::line() const {
    return "ssh -F '" + toQString(m_folder / "ssh_config") + "' box";
}

RemoteMachine SshServer::machine(const QString& id) const {
    return {.id = id, .name = id, .target = SshTarget::parse(line())};
}

JobFolder SshServer::folderThere(const fs::path& job) const {
    return JobFolder(home() / ".danlu/jobs" / remote::recordOf(JobFolder(job)).value().folder);
}

QString SshServer::fingerprint() const {
    return runKeygen({"-l", "-f", toQString(m_folder / "host_key.pub")}).section(' ', 1, 1);
}

void SshServer::changeHostKey() {
    m_relay->cut();
    makeSshKey(m_folder / "host_key");
    m_relay->restore();
}

void SshServer::setDiskFull(bool isFull) {
    isFull ? static_cast<void>(m_folder.write("disk-is-full", ""))
           : static_cast<void>(fs::remove(m_folder / "disk-is-full"));
}

void SshServer::replaceEngine(const std::string& script) {
    writeShellScript(home() / ".danlu/engine/bin/danlu-cli", script);
}

bool SshServer::wasShutDown() const {
    return fs::exists(home() / "was-shut-down");
}

}  // namespace danlu::test
