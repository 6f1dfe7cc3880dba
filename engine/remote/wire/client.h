#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "remote/wire/descriptor.h"
#include "remote/wire/frame.h"

namespace danlu::remote {

/// Ends work whose connection is gone, or that has been told to stop. It can be taken up again where it was.
class Interrupted : public std::exception {
public:
    [[nodiscard]] const char* what() const noexcept override { return "The work was interrupted"; }
};

/// The window's end of one connection. Any thread may ask, answers come in any order, and only `await` waits.
class Client {
public:
    /// It is called on the client's own thread, for each frame of the answer, or with nothing if the connection ends.
    using Receiver = std::function<void(std::optional<Frame> frame)>;

    /// These too are called on that thread.
    struct Listener {
        /// Returns whether to go on. Nothing is sent before this, since a login's scripts might read it.
        std::function<bool(const Greeting&)> greeted;
        std::function<void()> ended;
    };

    /// `folder` is RemoteMachine::folder.
    Client(Descriptor socket, const std::string& folder, Listener listener);
    ~Client();
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;

    /// Returns the request's number.
    std::int64_t ask(Frame request, Receiver receive);
    std::future<std::optional<Frame>> ask(Frame request);
    /// Throws Interrupted, or Error if the server refused.
    static Frame await(std::future<std::optional<Frame>> answer, const std::stop_token& stop);
    Frame call(Frame request, const std::stop_token& stop) { return await(ask(std::move(request)), stop); }

    void close();
    [[nodiscard]] std::int64_t requestCount() const;

private:
    void readAll();
    void deliver(Frame frame);
    void writeAll();

    Descriptor m_socket;
    Listener m_listener;
    mutable std::mutex m_mutex;
    std::condition_variable m_wake;
    std::deque<std::string> m_outgoing;
    std::map<std::int64_t, Receiver> m_receivers;
    std::int64_t m_requests = 0;
    bool m_hasEnded = false;
    std::jthread m_reader;
};

}  // namespace danlu::remote
