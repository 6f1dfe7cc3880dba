#pragma once

#include <memory>

#include "app/host/local_host.h"
#include "app/remote/remote_machine.h"
#include "app/remote/ssh/ssh_connection.h"
#include "remote/job_record.h"

namespace danlu {

class ServerSession;

/// Another machine, reached through `danlu-cli serve`. It connects only when something needs it.
///
/// `start` runs a command there, in the machine's folder. `follow` takes a folder of this computer that
/// remote::assignMachine has given to this machine.
class RemoteHost : public EngineHost {
    Q_OBJECT

public:
    enum class State : std::uint8_t {
        Idle,
        Connecting,
        Connected,
        /// It is tried again by itself for as long as a job needs it, unless the user has declined a question.
        Failed,
        /// The login works, and these two call for MachineSetup and then `connectNow`.
        LacksEngine,
        OtherVersion,
    };
    /// It is given the failure, if there was one.
    using Done = std::function<void(const std::optional<Message>& failure)>;

    explicit RemoteHost(RemoteMachine machine);
    ~RemoteHost() override;
    RemoteHost(const RemoteHost&) = delete;
    RemoteHost& operator=(const RemoteHost&) = delete;

    [[nodiscard]] const RemoteMachine& description() const { return m_description; }
    /// Links go on, and a new address or folder makes a new connection.
    void reconfigure(RemoteMachine machine);

    /// Has the questions. A window calls `ssh().setAttended(true)`.
    [[nodiscard]] SshConnection& ssh() { return m_ssh; }
    [[nodiscard]] State state() const;
    /// Why it is not connected. It stays while the next attempt is made.
    [[nodiscard]] std::optional<Message> problem() const;
    /// Tries at once, unless it is connected or connecting.
    void connectNow();

    [[nodiscard]] std::unique_ptr<EngineProcess> start(const EngineCall& call, EngineListener listener) override;
    [[nodiscard]] std::unique_ptr<JobLink> follow(const JobFolder& folder, JobLink::Listener listener) override;

    /// What `devices --json` last printed there, which `askMachine` renews; null until then.
    [[nodiscard]] const Json& deviceReport() const { return m_deviceReport; }

    // These call `done` once, later, unless `receiver` is gone by then.
    /// Deletes a job's folder there, and the inputs that no other job there uses. Refused while the job runs.
    void removeJob(const remote::JobRecord& job, const QObject* receiver, Done done);
    /// Refused while any job runs there. A login can take long, so `isStillWanted` is asked once that is made.
    void shutDown(const QObject* receiver, Done done, std::function<bool()> isStillWanted = {});

Q_SIGNALS:
    void stateChanged();

private:
    void lookAtMachine() override;
    void carryOut(Json request, const QObject* receiver, Done done, std::function<bool()> isStillWanted = {});

    RemoteMachine m_description;
    SshConnection m_ssh;
    /// Runs the commands about a job that cannot be reached there.
    LocalHost m_home;
    std::unique_ptr<ServerSession> m_session;
    std::unique_ptr<EngineProcess> m_looking;
    Json m_deviceReport;
    std::optional<Machine> m_lastFound;
};

}  // namespace danlu
