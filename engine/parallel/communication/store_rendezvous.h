#pragma once

#include <map>

#include "parallel/communication/backend.h"

namespace danlu {

/// For ranks that are processes, one each, and share a c10d store. It polls, so that a failure can end any wait.
class StoreRendezvous final : public Rendezvous {
public:
    StoreRendezvous(const c10::intrusive_ptr<c10d::Store>& store, int rank, int ranks);
    ~StoreRendezvous() override;

    /// A meeting to which each member brings a value. Returns them all, by member.
    std::vector<Json> exchange(RankRange group, const std::string& purpose, const Json& value);

    void meet(int rank, RankRange group, const std::string& purpose) override;
    void setActivity(int rank, std::string activity) override;
    void fail(int rank, const std::exception_ptr& failure) override;
    void rethrowFailure() override;
    [[nodiscard]] std::uint64_t heartbeat() const override;
    [[nodiscard]] Message describeStall(int seconds) const override;

private:
    /// Keys start anew after each failure, which leaves the members' counts of meetings unequal.
    [[nodiscard]] std::string key(const std::string& name) const;
    [[nodiscard]] std::string meetingKey(RankRange group, std::uint64_t meeting, const std::string& name) const;
    /// Returns whether the meeting goes ahead.
    bool await(RankRange group, std::uint64_t meeting, const std::vector<std::string>& arrivals);
    void publishSeat();

    struct Connection;
    std::unique_ptr<Connection> m_connection;
    int m_rank;
    int m_ranks;
    Seat m_seat;
    int m_failures = 0;
    /// By the size of the group.
    std::map<int, std::uint64_t> m_meetings;
};

}  // namespace danlu
