#pragma once

#include "parallel/communication/backend.h"
#include "parallel/ranks/launcher.h"

namespace danlu {

/// The processes that run a job together, each with the same code and one rank. Usually there is only this one, and
/// everything here is trivial.
class Processes {
public:
    Processes() = default;
    /// Connects to the others. Throws Error if it cannot.
    explicit Processes(const Launch& launch);

    [[nodiscard]] int index() const { return m_launch.rank; }
    [[nodiscard]] int count() const { return m_launch.size; }
    [[nodiscard]] int localIndex() const { return m_launch.localRank; }
    /// The process that writes in the job folder.
    [[nodiscard]] bool leads() const { return index() == 0; }

    /// Every process's value, by index. All call it at the same point, outside RankPool::run.
    [[nodiscard]] std::vector<Json> exchange(const std::string& topic, const Json& value) const;
    [[nodiscard]] bool any(const std::string& topic, bool value) const;
    /// Runs `work` in the leader while the others wait.
    void onLeader(const std::string& topic, const std::function<void()>& work) const;
    /// Tells the others of a failure that ends this process.
    void fail(const std::exception_ptr& failure) const;

    /// Null for a single process.
    [[nodiscard]] std::shared_ptr<Rendezvous> rendezvous() const;
    /// All processes ask for the same groups in the same order.
    [[nodiscard]] BackendFactory backend(RankRange group, bool useNccl) const;

private:
    struct Shared;

    Launch m_launch;
    std::shared_ptr<Shared> m_shared;
};

}  // namespace danlu
