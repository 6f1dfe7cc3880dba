#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <limits>
#include <thread>

#include "remote/wire/descriptor.h"

namespace danlu::test {

/// A port on 127.0.0.1 that stands for the network between two machines.
class Relay {
public:
    /// `serve` is given the far end of each connection, on the relay's own thread.
    explicit Relay(std::function<void(const remote::Descriptor&)> serve);

    [[nodiscard]] int port() const { return m_port; }
    /// Of a round trip.
    void setDelay(std::chrono::milliseconds delay) { m_delay = delay; }

    /// Drops all connections, and turns new ones away until `restore`.
    void cut();
    void restore();
    [[nodiscard]] bool isCut() const { return m_isCut; }
    /// Cuts once that many more bytes have gone to the far machine, or have come from it.
    void cutAfterSending(std::int64_t bytes) { m_outward.limit = m_outward.bytes + bytes; }
    void cutAfterFetching(std::int64_t bytes) { m_homeward.limit = m_homeward.bytes + bytes; }

    [[nodiscard]] std::int64_t sentBytes() const { return m_outward.bytes; }
    [[nodiscard]] std::int64_t fetchedBytes() const { return m_homeward.bytes; }
    [[nodiscard]] int connections() const { return m_connections; }

private:
    struct Tally {
        std::atomic<std::int64_t> bytes = 0;
        std::atomic<std::int64_t> limit = std::numeric_limits<std::int64_t>::max();
    };

    void accept(const std::stop_token& stop);
    void carry(int from, int to, Tally& tally, const std::function<bool()>& isDropped);

    std::function<void(const remote::Descriptor&)> m_serve;
    remote::Descriptor m_listener;
    int m_port = 0;
    std::atomic<std::chrono::milliseconds> m_delay{};
    std::atomic<bool> m_isCut = false;
    std::atomic<int> m_cuts = 0;
    std::atomic<int> m_connections = 0;
    Tally m_outward;
    Tally m_homeward;
    std::jthread m_acceptor;
};

}  // namespace danlu::test
