#include "app/remote/remote_host.h"

#include "app/remote/remote_job_link.h"
#include "app/remote/remote_process.h"
#include "base/error.h"
#include "hardware/report.h"

namespace danlu {

RemoteHost::RemoteHost(RemoteMachine machine)
    : m_description(std::move(machine)),
      m_ssh(m_description.target),
      m_session(std::make_unique<ServerSession>(m_description, m_ssh)) {
    connect(m_session.get(), &ServerSession::stateChanged, this, &RemoteHost::stateChanged);
}

RemoteHost::~RemoteHost() = default;

void RemoteHost::reconfigure(RemoteMachine machine) {
    const RemoteMachine before = std::exchange(m_description, std::move(machine));
    if (before.target != m_description.target) m_ssh.setTarget(m_description.target);
    if (before.target != m_description.target || before.folder != m_description.folder) m_session->startOver();
}

RemoteHost::State RemoteHost::state() const {
    return m_session->state();
}

std::optional<Message> RemoteHost::problem() const {
    return m_session->problem();
}

void RemoteHost::connectNow() {
    m_session->connectNow();
}

std::unique_ptr<EngineProcess> RemoteHost::start(const EngineCall& call, EngineListener listener) {
    // A command about a job can also run here, so it does not insist on a login that the user has declined.
    call.jobFolder.empty() ? m_session->connectNow() : m_session->connectWhenDue();
    return std::make_unique<RemoteProcess>(*m_session, m_home, call, std::move(listener));
}

std::unique_ptr<JobLink> RemoteHost::follow(const JobFolder& folder, JobLink::Listener listener) {
    return std::make_unique<RemoteJobLink>(*m_session, folder, std::move(listener));
}

void RemoteHost::lookAtMachine() {
    const auto ended = [this](const EngineAnswer<Json>& answer) {
        std::optional<Message> failure = answer.error;
        try {
            if (!failure) {
                m_lastFound = machineFromReport(answer.report.value_or(Json()));
                m_deviceReport = answer.report.value_or(Json());
            }
        } catch (const std::exception& error) {
            failure = describe(error);
        }
        setMachine(m_lastFound.value_or(Machine{.gpuProblem = failure}));
    };
    // Pages look again and again, so this keeps to the pauses after a failure.
    m_session->connectWhenDue();
    m_looking =
        std::make_unique<RemoteProcess>(*m_session, m_home, EngineCall{"devices"}, EngineListener{.ended = ended});
}

void RemoteHost::removeJob(const remote::JobRecord& job, const QObject* receiver, Done done) {
    carryOut({{"op", "remove"}, {"job", job.folder}}, receiver, std::move(done));
}

void RemoteHost::shutDown(const QObject* receiver, Done done, std::function<bool()> isStillWanted) {
    const auto check = [guard = QPointer<const QObject>(receiver), isStillWanted = std::move(isStillWanted)] {
        return guard && (!isStillWanted || isStillWanted());
    };
    carryOut({{"op", "shut_down"}}, receiver, std::move(done), check);
}

void RemoteHost::carryOut(Json request, const QObject* receiver, Done done, std::function<bool()> isStillWanted) {
    ServerSession* session = m_session.get();
    const auto tell = [session, guard = QPointer<const QObject>(receiver),
                       done = std::move(done)](const std::optional<Message>& failure) {
        session->post(guard, [done, failure] { done(failure); });
    };
    const auto receive = [tell, lost = session->lostMessage(),
                          hasBegun = std::make_shared<bool>(false)](const std::optional<remote::Frame>& frame) {
        // A machine that shuts down may not get to say that it did.
        if (!frame) return tell(*hasBegun ? std::nullopt : std::optional(lost));
        *hasBegun = frame->header.contains("more");
        if (*hasBegun) return;
        const Json error = frame->header.value("error", Json());
        if (error.is_null()) return tell(std::nullopt);
        tell(error.contains("code") ? error.get<Message>() : Message{"remote.bad_answer"});
    };
    session->connectNow();
    // The request goes out even if the receiver, which may be a dialog, is gone by then.
    session->afterConnecting(
        this, [session, request = std::move(request), tell, receive, isStillWanted = std::move(isStillWanted)] {
            if (isStillWanted && !isStillWanted()) return tell(Message{"remote.still_busy"});
            const std::shared_ptr<remote::Client> client = session->client();
            if (!client) return tell(session->problem().value_or(session->lostMessage()));
            client->ask({request}, receive);
        });
}

}  // namespace danlu
