#pragma once

#include "app/remote/remote_machine.h"
#include "helpers/relay.h"
#include "job/job_folder.h"
#include "support/scratch.h"

namespace danlu::test {

/// Another machine: the real sshd behind a relay, with keys, a config and a home folder of its own. It logs in whoever
/// runs the test, root or not, and neither end reads or writes ~/.ssh. Jobs that still run there are stopped at the
/// end.
class SshServer {
public:
    enum class Login : std::uint8_t { Key, KeyWithPassphrase, Password };

    struct Options {
        Login login = Login::Key;
        /// Whether the client's known_hosts already has the host's key.
        bool isKnown = true;
        /// Whether ~/.danlu/engine there is this build.
        bool hasEngine = true;
    };

    SshServer() : SshServer(Options()) {}
    explicit SshServer(const Options& options);
    ~SshServer();
    SshServer(const SshServer&) = delete;
    SshServer& operator=(const SshServer&) = delete;

    /// What a user would paste.
    [[nodiscard]] QString line() const;
    [[nodiscard]] RemoteMachine machine(const QString& id = "box") const;
    /// The password, or the key's passphrase.
    [[nodiscard]] const QString& secret() const { return m_secret; }
    [[nodiscard]] Relay& network() { return *m_relay; }

    /// Its name has a space, a quote and Chinese. The login prints a banner, and its rc file prints noise.
    [[nodiscard]] fs::path home() const { return m_folder / "far home's 家"; }
    [[nodiscard]] fs::path knownHosts() const { return m_folder / "known_hosts"; }
    /// The folder there of a job that lies here, on a machine without a folder of its own.
    [[nodiscard]] JobFolder folderThere(const fs::path& job) const;

    /// As ssh-keygen gives it.
    [[nodiscard]] QString fingerprint() const;
    /// As after a reinstall, which also ends its connections.
    void changeHostKey();
    /// While it is, Danlu's writes there fail with ENOSPC, except those of events and logs.
    void setDiskFull(bool isFull);
    /// Puts a shell script in the place of the engine.
    void replaceEngine(const std::string& script);
    /// Whether the stand-in for the shutdown command has run.
    [[nodiscard]] bool wasShutDown() const;

private:
    void writeConfigs(Login login);
    void startDaemon(const remote::Descriptor& connection) const;

    Scratch m_folder;
    QString m_secret;
    std::optional<Relay> m_relay;
};

}  // namespace danlu::test
