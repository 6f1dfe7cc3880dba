#include "remote/wire/client.h"

#include <sys/socket.h>

#include "base/error.h"

namespace danlu::remote {

Client::Client(Descriptor socket, const std::string& folder, Listener listener)
    : m_socket(std::move(socket)), m_listener(std::move(listener)) {
    m_outgoing.push_back(encode({{{"op", "open"}, {"folder", folder}}}));
    m_reader = std::jthread([this] { readAll(); });
}

Client::~Client() {
    close();
}

void Client::close() {
    ::shutdown(m_socket.get(), SHUT_RDWR);
}

std::int64_t Client::requestCount() const {
    const std::scoped_lock lock(m_mutex);
    return m_requests;
}

std::int64_t Client::ask(Frame request, Receiver receive) {
    std::unique_lock lock(m_mutex);
    const std::int64_t number = ++m_requests;
    if (m_hasEnded) {
        lock.unlock();
        receive(std::nullopt);
        return number;
    }
    request.header["id"] = number;
    m_receivers[number] = std::move(receive);
    m_outgoing.push_back(encode(request));
    m_wake.notify_one();
    return number;
}

std::future<std::optional<Frame>> Client::ask(Frame request) {
    const auto promise = std::make_shared<std::optional<std::promise<std::optional<Frame>>>>(std::in_place);
    std::future<std::optional<Frame>> answer = promise->value().get_future();
    ask(std::move(request), [promise](std::optional<Frame> frame) {
        if (*promise) std::exchange(*promise, std::nullopt)->set_value(std::move(frame));
    });
    return answer;
}

Frame Client::await(std::future<std::optional<Frame>> answer, const std::stop_token& stop) {
    while (!stop.stop_requested() && answer.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
        continue;
    std::optional<Frame> frame = stop.stop_requested() ? std::nullopt : answer.get();
    if (!frame) throw Interrupted();
    if (frame->header.contains("error")) throw Error(frame->header.at("error").get<Message>());
    return std::move(*frame);
}

void Client::readAll() {
    // The server is heard every few seconds, however busy it is.
    constexpr std::chrono::seconds kLongestSilence{30};
    std::jthread writer;
    const std::optional<Greeting> greeting = readGreeting(m_socket.get());
    if (greeting && (!m_listener.greeted || m_listener.greeted(*greeting)))
        writer = std::jthread([this] { writeAll(); });
    while (writer.joinable()) {
        std::optional<Frame> frame = readFrame(m_socket.get(), kLargestSlice, kLongestSilence);
        if (!frame) break;
        deliver(std::move(*frame));
    }
    close();
    std::unique_lock lock(m_mutex);
    m_hasEnded = true;
    const std::map<std::int64_t, Receiver> waiting = std::exchange(m_receivers, {});
    m_wake.notify_one();
    lock.unlock();
    if (m_listener.ended) m_listener.ended();
    for (const auto& [number, receive] : waiting) receive(std::nullopt);
}

void Client::deliver(Frame frame) {
    const Json number = frame.header.value("id", Json());
    std::unique_lock lock(m_mutex);
    const auto found = number.is_number_integer() ? m_receivers.find(number.get<std::int64_t>()) : m_receivers.end();
    if (found == m_receivers.end()) return;
    const Receiver receive = found->second;
    if (!frame.header.contains("more")) m_receivers.erase(found);
    lock.unlock();
    receive(std::move(frame));
}

void Client::writeAll() {
    constexpr std::chrono::seconds kBeatInterval{10};
    for (std::string bytes; writeBytes(m_socket.get(), bytes, std::chrono::milliseconds(-1));) {
        std::unique_lock lock(m_mutex);
        m_wake.wait_for(lock, kBeatInterval, [this] { return m_hasEnded || !m_outgoing.empty(); });
        if (m_hasEnded) return;
        if (m_outgoing.empty()) m_outgoing.push_back(encode({}));
        bytes = std::move(m_outgoing.front());
        m_outgoing.pop_front();
    }
}

}  // namespace danlu::remote
