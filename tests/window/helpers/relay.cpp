#include "helpers/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <deque>
#include <memory>
#include <stdexcept>
#include <vector>

#include "remote/wire/frame.h"

namespace danlu::test {
namespace {

bool becomesReadable(int descriptor, int milliseconds) {
    pollfd watched{.fd = descriptor, .events = POLLIN};
    return ::poll(&watched, 1, milliseconds) > 0;
}

}  // namespace

Relay::Relay(std::function<void(const remote::Descriptor&)> serve)
    : m_serve(std::move(serve)), m_listener(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(m_listener.get(), generic, size) != 0 || ::listen(m_listener.get(), 16) != 0 ||
        ::getsockname(m_listener.get(), generic, &size) != 0) {
        throw std::runtime_error("Cannot listen on 127.0.0.1");
    }
    m_port = ntohs(address.sin_port);
    m_acceptor = std::jthread([this](const std::stop_token& stop) { accept(stop); });
}

void Relay::cut() {
    m_isCut = true;
    ++m_cuts;
}

void Relay::restore() {
    m_outward.limit = m_homeward.limit = std::numeric_limits<std::int64_t>::max();
    m_isCut = false;
}

void Relay::accept(const std::stop_token& stop) {
    std::vector<std::jthread> carriers;
    while (!stop.stop_requested()) {
        if (!becomesReadable(m_listener.get(), 20)) continue;
        const auto near =
            std::make_shared<remote::Descriptor>(::accept4(m_listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        const auto isDropped = [this, stop, cuts = m_cuts.load()] { return stop.stop_requested() || m_cuts != cuts; };
        if (m_isCut) continue;
        ++m_connections;
        const int yes = 1;
        ::setsockopt(near->get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
        auto [ours, theirs] = remote::socketPair();
        m_serve(theirs);
        const auto far = std::make_shared<remote::Descriptor>(std::move(ours));
        carriers.emplace_back([=, this] { carry(near->get(), far->get(), m_outward, isDropped); });
        carriers.emplace_back([=, this] { carry(far->get(), near->get(), m_homeward, isDropped); });
    }
}

void Relay::carry(int from, int to, Tally& tally, const std::function<bool()>& isDropped) {
    using Clock = std::chrono::steady_clock;
    std::deque<std::pair<Clock::time_point, std::string>> underWay;
    for (bool isOpen = true; !isDropped() && (isOpen || !underWay.empty());) {
        if (becomesReadable(isOpen ? from : -1, underWay.empty() ? 20 : 2)) {
            std::string bytes(1 << 16, '\0');
            bytes.resize(std::max<ssize_t>(0, ::read(from, bytes.data(), bytes.size())));
            isOpen = !bytes.empty();
            underWay.emplace_back(Clock::now() + m_delay.load() / 2, std::move(bytes));
        }
        for (; !underWay.empty() && underWay.front().first <= Clock::now() && !isDropped(); underWay.pop_front()) {
            remote::writeBytes(to, underWay.front().second, std::chrono::milliseconds(-1));
            tally.bytes += std::ssize(underWay.front().second);
            if (tally.bytes > tally.limit) cut();
        }
    }
    ::shutdown(from, SHUT_RDWR);
    ::shutdown(to, SHUT_RDWR);
}

}  // namespace danlu::test
