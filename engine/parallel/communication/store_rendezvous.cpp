#include "parallel/communication/store_rendezvous.h"

#include <thread>
#include <torch/csrc/distributed/c10d/Store.hpp>

namespace danlu {
namespace {

Json toJson(const Seat& seat) {
    return {
        {"waiting", seat.waiting}, {"purpose", seat.purpose}, {"activity", seat.activity}, {"meetings", seat.meetings}};
}

Seat toSeat(const Json& json) {
    return {json.at("waiting"), {}, json.at("purpose"), json.at("activity"), json.at("meetings")};
}

}  // namespace

/// Keeps c10d's header out of this class's own.
struct StoreRendezvous::Connection {
    c10::intrusive_ptr<c10d::Store> store;

    [[nodiscard]] Json read(const std::string& key) const { return Json::parse(store->get(key)); }
    /// Writes the value unless the key has one, and returns what it then has.
    [[nodiscard]] Json settle(const std::string& key, const Json& value) const {
        return Json::parse(store->compareSet(key, std::string(), toLine(value)));
    }
};

StoreRendezvous::StoreRendezvous(const c10::intrusive_ptr<c10d::Store>& store, int rank, int ranks)
    : m_connection(std::make_unique<Connection>(Connection{store})), m_rank(rank), m_ranks(ranks) {
    publishSeat();
}

StoreRendezvous::~StoreRendezvous() {
    // Rank 0 may hold the store, and the others may not have read their last meeting or the failure yet.
    constexpr int kPolls = 500;
    try {
        std::int64_t left = m_connection->store->add("left", 1);
        for (int poll = 0; m_rank == 0 && left < m_ranks && poll < kPolls; ++poll) {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
            left = m_connection->store->add("left", 0);
        }
    } catch (const std::exception&) {
        return;  // The store has gone already.
    }
}

std::string StoreRendezvous::key(const std::string& name) const {
    return c10::str(m_failures, "/", name);
}

std::string StoreRendezvous::meetingKey(RankRange group, std::uint64_t meeting, const std::string& name) const {
    return key(c10::str(group.first, "+", group.size, "/", meeting, "/", name));
}

void StoreRendezvous::publishSeat() {
    m_connection->store->set(c10::str("seat/", m_rank), toLine(toJson(m_seat)));
    m_connection->store->add("heartbeat", 1);
}

std::vector<Json> StoreRendezvous::exchange(RankRange group, const std::string& purpose, const Json& value) {
    if (group.size == 1) return {value};
    c10d::Store& store = *m_connection->store;
    const std::uint64_t meeting = m_meetings[group.size]++;
    m_seat = {true, group, purpose, m_seat.activity, m_seat.meetings + 1};
    publishSeat();
    store.set(meetingKey(group, meeting, c10::str(m_rank)), toLine({{"seat", toJson(m_seat)}, {"value", value}}));

    std::vector<std::string> arrivals;
    arrivals.reserve(group.size);
    for (int member = 0; member < group.size; ++member) {
        arrivals.push_back(meetingKey(group, meeting, c10::str(group.first + member)));
    }
    if (!await(group, meeting, arrivals)) throw PeerFailed();

    std::vector<Json> values;
    for (const std::vector<std::uint8_t>& bytes : store.multiGet(arrivals)) {
        const Json arrival = Json::parse(bytes);
        const Seat other = toSeat(arrival.at("seat"));
        if (other.purpose != purpose)
            throwMismatch(m_rank, m_seat, group.first + static_cast<int>(values.size()), other);
        values.push_back(arrival.at("value"));
    }
    // Everyone is here, so everyone has left the meeting before.
    if (meeting > 0) store.deleteKey(meetingKey(group, meeting - 1, c10::str(m_rank)));
    if (meeting > 0 && m_rank == group.first) store.deleteKey(meetingKey(group, meeting - 1, "outcome"));
    m_seat.waiting = false;
    publishSeat();
    return values;
}

bool StoreRendezvous::await(RankRange group, std::uint64_t meeting, const std::vector<std::string>& arrivals) {
    constexpr std::chrono::microseconds kLongestPause(5000);
    // A process that was killed reports no failure, and the pool's watchdog runs only during tasks.
    constexpr std::chrono::seconds kLongestSilence(3600);
    std::chrono::microseconds waited(0);
    std::uint64_t lastHeartbeat = 0;
    for (std::chrono::microseconds pause(20);; pause = std::min(2 * pause, kLongestPause)) {
        const bool complete = m_connection->store->check(arrivals);
        // The first member to see either decides for all, or some would enter the collective without the others.
        if (complete || m_connection->store->check({key("failure")})) {
            return m_connection->settle(meetingKey(group, meeting, "outcome"), complete);
        }
        std::this_thread::sleep_for(pause);
        waited += pause;
        if (waited < kLongestSilence / 2) continue;
        waited = {};
        const std::uint64_t now = heartbeat();
        if (std::exchange(lastHeartbeat, now) == now) throw Error(describeStall(kLongestSilence.count() / 2));
    }
}

void StoreRendezvous::meet(int /*rank*/, RankRange group, const std::string& purpose) {
    exchange(group, purpose, nullptr);
}

void StoreRendezvous::setActivity(int /*rank*/, std::string activity) {
    m_seat.activity = std::move(activity);
    publishSeat();
}

void StoreRendezvous::fail(int /*rank*/, const std::exception_ptr& failure) {
    try {
        throwAsError(failure, m_rank, m_seat);
    } catch (const Error& error) {
        const bool isInput = dynamic_cast<const InputError*>(&error) != nullptr;
        try {
            std::ignore = m_connection->settle(key("failure"), {{"message", error.message()}, {"input", isInput}});
        } catch (const std::exception&) {
            return;  // rethrowFailure will meet the same broken connection.
        }
    }
}

void StoreRendezvous::rethrowFailure() {
    if (!m_connection->store->check({key("failure")})) return;
    const Json failure = m_connection->read(key("failure"));
    ++m_failures;
    m_meetings.clear();
    const auto message = failure.at("message").get<Message>();
    if (message == Stopped().message()) throw Stopped();
    if (message.code == "out_of_memory") throw OutOfMemory(message);
    if (failure.at("input") == true) throw InputError(message);
    throw Error(message);
}

std::uint64_t StoreRendezvous::heartbeat() const {
    try {
        return m_connection->store->add("heartbeat", 0);
    } catch (const std::exception&) {
        return 0;  // The rank's own thread will report it.
    }
}

Message StoreRendezvous::describeStall(int seconds) const {
    std::vector<Seat> seats(m_ranks);
    try {
        for (int rank = 0; rank < m_ranks; ++rank) seats[rank] = toSeat(m_connection->read(c10::str("seat/", rank)));
    } catch (const std::exception& error) {
        return describe(error);
    }
    return stallMessage(seats, seconds);
}

}  // namespace danlu
