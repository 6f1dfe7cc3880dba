#include "app/remote/server_session.h"

#include <algorithm>

#include "app/remote/setup/machine_setup.h"
#include "app/remote/ssh/ssh_process.h"
#include "base/error.h"

namespace danlu {
namespace {

constexpr const char* kServeScript = R"(exec "$HOME/.danlu/engine/bin/danlu-cli" serve)";
/// The engine's libraries may lie on a network disk.
constexpr std::chrono::minutes kGreetingPatience{3};

std::string releaseOf(const remote::Greeting& greeting) {
    return greeting.version.substr(0, 40) + (greeting.build.empty() ? "" : " (" + greeting.build.substr(0, 8) + ")");
}

}  // namespace

ServerSession::ServerSession(const RemoteMachine& machine, SshConnection& ssh) : m_machine(machine), m_ssh(ssh) {
    m_patience.setSingleShot(true);
    connect(&m_patience, &QTimer::timeout, this, [this] { giveUp(State::Failed, lostMessage()); });
}

ServerSession::~ServerSession() {
    for (const Thread& each : m_threads) each.shared->stop.request_stop();
    drop();
    m_threads.clear();
}

Message ServerSession::lostMessage() const {
    return {"ssh.lost", {{"host", m_machine.target.host().toStdString()}}};
}

void ServerSession::connectNow() {
    if (m_state == State::Connecting || m_state == State::Connected) return;
    auto [ours, sshs] = remote::socketPair();
    m_process = std::make_unique<SshProcess>(m_ssh, kServeScript, std::move(sshs));
    const QPointer<const QObject> attempt = m_process.get();
    connect(m_process.get(), &SshProcess::loggedIn, this, [this] {
        if (m_state == State::Connecting) m_patience.start(kGreetingPatience);
    });
    connect(m_process.get(), &SshProcess::ended, this,
            [this, attempt](const SshOutcome& outcome) { post(attempt, [this, outcome] { hearEnd(outcome); }); });
    const auto greeted = [this, attempt](const remote::Greeting& greeting) {
        remote::Greeting own = remote::Greeting::own();
        // It reads the whole engine, which the window's thread must not wait for.
        if (!greeting.build.empty()) own.build = MachineSetup::buildId().toStdString();
        post(attempt, [this, greeting, own] { hearGreeting(greeting, own); });
        return greeting.suits(own);
    };
    // Before the greeting, ssh's own end says more.
    const auto ended = [this, attempt] {
        post(attempt, [this] {
            if (m_state == State::Connected) giveUp(State::Failed, lostMessage());
        });
    };
    m_client = std::make_shared<remote::Client>(std::move(ours), m_machine.folder.toStdString(),
                                                remote::Client::Listener{greeted, ended});
    enter(State::Connecting);
}

void ServerSession::connectWhenDue() {
    if (m_nextAttempt.hasExpired()) connectNow();
}

void ServerSession::startOver() {
    drop();
    m_problem.reset();
    m_failures = 0;
    m_nextAttempt = QDeadlineTimer(0);
    m_state = State::Idle;
    m_waiting.empty() ? enter(State::Idle) : connectNow();
}

void ServerSession::afterConnecting(const QObject* receiver, std::function<void()> then) {
    if (m_state == State::Connecting) {
        m_waiting.emplace_back(receiver, std::move(then));
    } else {
        post(receiver, std::move(then));
    }
}

void ServerSession::hearGreeting(const remote::Greeting& greeting, const remote::Greeting& own) {
    if (!greeting.suits(own)) {
        return giveUp(State::OtherVersion, {"remote.other_version",
                                            {{"host", m_machine.target.host().toStdString()},
                                             {"there", releaseOf(greeting)},
                                             {"here", releaseOf(own)}}});
    }
    m_patience.stop();
    m_problem.reset();
    m_failures = 0;
    enter(State::Connected);
}

void ServerSession::hearEnd(const SshOutcome& outcome) {
    if (m_state == State::Connected) return giveUp(State::Failed, lostMessage());
    if (outcome.failure) return giveUp(State::Failed, *outcome.failure);
    const QString detail = outcome.complaints.trimmed().section('\n', -1).left(400);
    giveUp(State::LacksEngine, {"remote.lacks_engine",
                                {{"host", m_machine.target.host().toStdString()}, {"detail", detail.toStdString()}}});
}

void ServerSession::giveUp(State state, const Message& problem) {
    using namespace std::chrono_literals;
    drop();
    m_problem = problem;
    if (problem.code == "ssh.lost" || problem.code == "ssh.unreachable") {
        m_nextAttempt =
            QDeadlineTimer(std::min<std::chrono::milliseconds>(500ms * (1 << std::min(m_failures++, 6)), 30s));
    } else if (m_ssh.isAttended() && (problem.code == "ssh.declined" || problem.code == "ssh.denied")) {
        m_nextAttempt = QDeadlineTimer::Forever;
    } else {
        // Servers ban an address whose logins fail often.
        m_nextAttempt = QDeadlineTimer(3min);
    }
    enter(state);
}

void ServerSession::drop() {
    m_patience.stop();
    if (m_client) m_client->close();
    m_client.reset();
    m_process.reset();
}

void ServerSession::enter(State state) {
    m_state = state;
    if (state != State::Connecting) {
        for (auto& [receiver, then] : std::exchange(m_waiting, {})) post(receiver, std::move(then));
    }
    Q_EMIT stateChanged();
}

std::unique_ptr<ServerSession::Work> ServerSession::start(std::function<void(const std::stop_token&)> work) {
    std::erase_if(m_threads, [](const Thread& each) { return each.shared->isDone.load(); });
    const auto shared = std::make_shared<Work::Shared>();
    m_threads.push_back({shared, std::jthread([shared, work = std::move(work)] {
                             work(shared->stop.get_token());
                             shared->isDone = true;
                         })});
    return std::make_unique<Work>(shared);
}

void ServerSession::post(const QPointer<const QObject>& receiver, std::function<void()> action) {
    const auto deliver = [receiver, action = std::move(action)] {
        if (receiver) action();
    };
    QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
}

}  // namespace danlu
