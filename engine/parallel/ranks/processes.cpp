#include "parallel/ranks/processes.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "parallel/communication/store_rendezvous.h"

namespace danlu {
namespace {

/// Left to itself the store listens on every interface, which a job on one machine has no use for.
int bindToLoopback(const Launch& launch) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(launch.port))};
    ::inet_pton(AF_INET, launch.host == "localhost" ? "127.0.0.1" : launch.host.c_str(), &address.sin_addr);
    const int descriptor = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int yes = 1;
    ::setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (::bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return descriptor;
    const int error = errno;
    ::close(descriptor);
    throw std::system_error(error, std::generic_category());
}

c10::intrusive_ptr<c10d::Store> connect(const Launch& launch) try {
    c10d::TCPStoreOptions options;
    options.port = static_cast<std::uint16_t>(launch.port);
    options.isServer = launch.rank == 0 && !launch.storeExists;
    options.numWorkers = launch.size;
    options.useLibUV = false;
    if (options.isServer && launch.isLoopback()) options.masterListenFd = bindToLoopback(launch);
    return c10::make_intrusive<c10d::PrefixStore>("danlu/" + launch.attempt,
                                                  c10::make_intrusive<c10d::TCPStore>(launch.host, options));
} catch (const std::exception& error) {
    throw Error("launch_unreachable",
                {{"host", launch.host}, {"port", launch.port}, {"detail", describe(error).arguments.at("detail")}});
}

}  // namespace

struct Processes::Shared {
    explicit Shared(const Launch& launch) : store(connect(launch)), rendezvous(store, launch.rank, launch.size) {}

    c10::intrusive_ptr<c10d::Store> store;
    StoreRendezvous rendezvous;
    int groups = 0;
};

Processes::Processes(const Launch& launch) : m_launch(launch), m_shared(std::make_shared<Shared>(launch)) {}

std::vector<Json> Processes::exchange(const std::string& topic, const Json& value) const {
    if (!m_shared) return {value};
    try {
        return m_shared->rendezvous.exchange({0, count()}, topic, value);
    } catch (const PeerFailed&) {
        m_shared->rendezvous.rethrowFailure();
        throw;
    }
}

bool Processes::any(const std::string& topic, bool value) const {
    return std::ranges::count(exchange(topic, value), Json(true)) > 0;
}

void Processes::onLeader(const std::string& topic, const std::function<void()>& work) const {
    if (leads()) work();
    std::ignore = exchange(topic, nullptr);
}

void Processes::fail(const std::exception_ptr& failure) const {
    if (m_shared) m_shared->rendezvous.fail(index(), failure);
}

std::shared_ptr<Rendezvous> Processes::rendezvous() const {
    return m_shared ? std::shared_ptr<Rendezvous>(m_shared, &m_shared->rendezvous) : nullptr;
}

BackendFactory Processes::backend(RankRange group, bool useNccl) const {
    const c10::intrusive_ptr<c10d::Store> store =
        c10::make_intrusive<c10d::PrefixStore>(c10::str("group/", ++m_shared->groups), m_shared->store);
    return useNccl ? ncclBackend(group, store) : glooBackend(group, store, m_launch.isLoopback());
}

}  // namespace danlu
