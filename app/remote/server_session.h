#pragma once

#include <QDeadlineTimer>
#include <QPointer>
#include <QTimer>
#include <atomic>
#include <list>

#include "app/remote/remote_host.h"
#include "remote/wire/client.h"

namespace danlu {

/// The connection to `danlu-cli serve` that all of a host's commands and links share, and the threads that use it.
class ServerSession : public QObject {
    Q_OBJECT

public:
    using State = RemoteHost::State;

    /// Work on a thread of its own, since it may wait for the network for hours. Destroying this tells it to stop.
    class Work {
    public:
        struct Shared {
            std::stop_source stop;
            std::atomic<bool> isDone = false;
        };

        explicit Work(std::shared_ptr<Shared> shared) : m_shared(std::move(shared)) {}
        ~Work() { m_shared->stop.request_stop(); }
        Work(const Work&) = delete;
        Work& operator=(const Work&) = delete;

        [[nodiscard]] bool isDone() const { return m_shared->isDone; }

    private:
        std::shared_ptr<Shared> m_shared;
    };

    ServerSession(const RemoteMachine& machine, SshConnection& ssh);
    ~ServerSession() override;
    ServerSession(const ServerSession&) = delete;
    ServerSession& operator=(const ServerSession&) = delete;

    [[nodiscard]] const RemoteMachine& machine() const { return m_machine; }
    [[nodiscard]] State state() const { return m_state; }
    [[nodiscard]] const std::optional<Message>& problem() const { return m_problem; }
    /// Null unless it is connected.
    [[nodiscard]] std::shared_ptr<remote::Client> client() const {
        return m_state == State::Connected ? m_client : nullptr;
    }
    [[nodiscard]] Message lostMessage() const;

    void connectNow();
    /// Unless it is too soon after a failure.
    void connectWhenDue();
    /// Drops the connection and its problem. What waited for it waits for the next.
    void startOver();
    /// Calls `then` later, once the attempt that is under way has succeeded or failed.
    void afterConnecting(const QObject* receiver, std::function<void()> then);

    /// `work` must not throw.
    [[nodiscard]] std::unique_ptr<Work> start(std::function<void(const std::stop_token&)> work);
    /// Any thread may call this. `action` runs in the window's thread, unless `receiver` is gone by then.
    void post(const QPointer<const QObject>& receiver, std::function<void()> action);

Q_SIGNALS:
    void stateChanged();

private:
    struct Thread {
        std::shared_ptr<Work::Shared> shared;
        std::jthread thread;
    };

    void hearGreeting(const remote::Greeting& greeting, const remote::Greeting& own);
    void hearEnd(const SshOutcome& outcome);
    void giveUp(State state, const Message& problem);
    void drop();
    void enter(State state);

    const RemoteMachine& m_machine;
    SshConnection& m_ssh;
    State m_state = State::Idle;
    std::optional<Message> m_problem;
    /// What is heard of an attempt is addressed to this, so that it ends with the attempt.
    std::unique_ptr<SshProcess> m_process;
    std::shared_ptr<remote::Client> m_client;
    QTimer m_patience;
    int m_failures = 0;
    QDeadlineTimer m_nextAttempt{0};
    std::vector<std::pair<QPointer<const QObject>, std::function<void()>>> m_waiting;
    std::list<Thread> m_threads;
};

}  // namespace danlu
