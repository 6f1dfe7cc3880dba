#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <string>

#include "base/error.h"

namespace danlu {

/// Consecutive ranks that communicate with each other.
struct RankRange {
    int first = 0;
    int size = 1;

    bool operator==(const RankRange&) const = default;
};

/// A rank ran out of device memory. A leaner plan may still fit.
class OutOfMemory : public Error {
public:
    using Error::Error;
};

/// Thrown out of long work, from any thread, when the user has asked to stop.
class Stopped : public Error {
public:
    Stopped() : Error("stop_requested") {}
};

/// Thrown in the ranks that were woken by another's failure.
struct PeerFailed : std::exception {};

/// Where ranks meet on the host before a collective, and compare what they are about to do. Whatever would hang on
/// the devices becomes an error here: different collectives, different groups, or a rank that has failed.
class Rendezvous {
public:
    Rendezvous() = default;
    virtual ~Rendezvous() = default;
    Rendezvous(const Rendezvous&) = delete;
    Rendezvous& operator=(const Rendezvous&) = delete;

    /// Returns when all of `group` have come with the same `purpose`.
    virtual void meet(int rank, RankRange group, const std::string& purpose) = 0;

    /// What the rank is working on, for messages.
    virtual void setActivity(int rank, std::string activity) = 0;

    /// Wakes all waiters. Only the first failure is kept.
    virtual void fail(int rank, const std::exception_ptr& failure) = 0;
    /// Throws the failure, if there was one, and makes the rendezvous usable again. No rank may be running.
    virtual void rethrowFailure() = 0;

    /// Grows whenever a rank does anything here.
    [[nodiscard]] virtual std::uint64_t heartbeat() const = 0;
    /// Names the rank that the others wait for.
    [[nodiscard]] virtual Message describeStall(int seconds) const = 0;
};

/// What is known of one rank.
struct Seat {
    bool waiting = false;
    RankRange group;
    std::string purpose;
    std::string activity;
    std::uint64_t meetings = 0;
};

[[noreturn]] void throwMismatch(int rank, const Seat& seat, int otherRank, const Seat& otherSeat);
/// Throws the failure as an Error that names the rank.
[[noreturn]] void throwAsError(const std::exception_ptr& failure, int rank, const Seat& seat);
Message stallMessage(std::span<const Seat> seats, int seconds);

}  // namespace danlu
