#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "parallel/communication/rendezvous.h"

namespace danlu {

/// For ranks that are threads of this process.
///
/// No meeting ends until every rank waits in one, and then all that are complete end together. So while one team
/// launches a collective between its two meetings, the others launch theirs or stand still. A thread that allocated or
/// loaded a kernel just then could wait for the first member's kernel while it held the driver's lock, which the
/// second member needs for its launch.
class ThreadRendezvous final : public Rendezvous {
public:
    explicit ThreadRendezvous(int ranks) : m_seats(ranks) {}

    void meet(int rank, RankRange group, const std::string& purpose) override;
    void setActivity(int rank, std::string activity) override;
    void fail(int rank, const std::exception_ptr& failure) override;
    void rethrowFailure() override;
    [[nodiscard]] std::uint64_t heartbeat() const override;
    [[nodiscard]] Message describeStall(int seconds) const override;

private:
    /// Returns whether there was any.
    bool endCompleteMeetings();

    mutable std::mutex m_mutex;
    std::condition_variable m_changed;
    std::vector<Seat> m_seats;
    std::uint64_t m_heartbeat = 0;
    std::exception_ptr m_failure;
    int m_failedRank = 0;
};

}  // namespace danlu
