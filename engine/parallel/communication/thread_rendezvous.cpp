#include "parallel/communication/thread_rendezvous.h"

#include <algorithm>
#include <utility>

namespace danlu {

void ThreadRendezvous::meet(int rank, RankRange group, const std::string& purpose) {
    std::unique_lock lock(m_mutex);
    if (m_failure) throw PeerFailed();
    Seat& own = m_seats[rank];
    own.waiting = true;
    own.group = group;
    own.purpose = purpose;
    ++own.meetings;
    ++m_heartbeat;

    const std::span members(m_seats.begin() + group.first, group.size);
    const auto indexOf = [&](const Seat& seat) { return static_cast<int>(&seat - m_seats.data()); };
    const auto isHere = [&](const Seat& seat) { return seat.waiting && seat.group == group; };
    for (const Seat& seat : members) {
        if (isHere(seat) && seat.purpose != purpose) throwMismatch(rank, own, indexOf(seat), seat);
    }
    if (std::ranges::all_of(m_seats, &Seat::waiting) && !endCompleteMeetings()) {
        const Seat& absent = *std::ranges::find_if_not(members, isHere);
        throwMismatch(rank, own, indexOf(absent), absent);
    }
    m_changed.wait(lock, [&] { return !own.waiting || m_failure; });
    // A meeting that was complete goes ahead, or some ranks would enter the collective without the others.
    if (own.waiting) throw PeerFailed();
}

bool ThreadRendezvous::endCompleteMeetings() {
    bool any = false;
    for (Seat& seat : m_seats) {
        const std::span members(m_seats.begin() + seat.group.first, seat.group.size);
        if (!std::ranges::all_of(members, [&](const Seat& member) { return member.group == seat.group; })) continue;
        seat.waiting = false;
        any = true;
    }
    m_changed.notify_all();
    return any;
}

void ThreadRendezvous::setActivity(int rank, std::string activity) {
    const std::scoped_lock lock(m_mutex);
    m_seats[rank].activity = std::move(activity);
    ++m_heartbeat;
}

void ThreadRendezvous::fail(int rank, const std::exception_ptr& failure) {
    const std::scoped_lock lock(m_mutex);
    if (m_failure) return;
    m_failure = failure;
    m_failedRank = rank;
    m_changed.notify_all();
}

void ThreadRendezvous::rethrowFailure() {
    const std::scoped_lock lock(m_mutex);
    if (!m_failure) return;
    const Seat seat = m_seats[m_failedRank];
    std::ranges::fill(m_seats, Seat());
    throwAsError(std::exchange(m_failure, nullptr), m_failedRank, seat);
}

std::uint64_t ThreadRendezvous::heartbeat() const {
    const std::scoped_lock lock(m_mutex);
    return m_heartbeat;
}

Message ThreadRendezvous::describeStall(int seconds) const {
    const std::scoped_lock lock(m_mutex);
    return stallMessage(m_seats, seconds);
}

}  // namespace danlu
