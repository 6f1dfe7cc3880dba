#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "hardware/devices.h"
#include "parallel/ranks/processes.h"
#include "parallel/ranks/rank.h"

namespace danlu {

struct PoolOptions {
    enum class Transport : std::uint8_t { Direct, Nccl };

    /// Of this process. Under a launcher, each process has one.
    std::vector<at::Device> devices;
    /// By rank; empty for no limits. On a GPU they limit what the allocator reserves, and ranks that share it add
    /// theirs up.
    std::vector<std::int64_t> capacities;
    int sequence = 1;
    Transport transport = Transport::Direct;
    int threadsPerRank = 1;
    Processes processes;
    /// Gives even a single rank a backend, so that NCCL can be tried on one card.
    bool connectsAlone = false;
    /// Until RankPool::watch says otherwise, this is called if no rank makes progress for `stallLimit`. That covers
    /// NCCL's set-up, in which the others wait for ever if one rank fails.
    std::function<void(const Message&)> onStall;
    std::chrono::seconds stallLimit{600};
    /// Called from the ranks' threads.
    std::function<void(const Message&)> onWarning;

    /// Throws InputError for hardware that was only described, or that CUDA cannot use.
    static PoolOptions forDevices(const std::vector<RankDevice>& ranks, int cores);
};

/// One thread per device, all running the same task.
class RankPool {
public:
    using Task = std::function<void(Rank& rank)>;

    explicit RankPool(const PoolOptions& options);
    ~RankPool();
    RankPool(const RankPool&) = delete;
    RankPool& operator=(const RankPool&) = delete;

    /// The ranks of this process, and the index of the first among those of all processes.
    [[nodiscard]] int size() const { return static_cast<int>(m_ranks.size()); }
    [[nodiscard]] int firstRank() const { return m_processes.index(); }
    [[nodiscard]] const Processes& processes() const { return m_processes; }

    /// Returns when every rank has finished. If one fails, the others are woken from their collectives, its failure is
    /// thrown here as an Error, and the pool stays usable.
    void run(const Task& task);

    /// Calls `onStall` if no rank makes progress for `limit`. A thread that is stuck in a driver cannot be stopped, so
    /// the handler usually reports and ends the process.
    void watch(std::chrono::seconds limit, std::function<void(const Message&)> onStall);

    /// Waits for the devices, and gives the memory back that they have cached.
    void releaseCaches();

    /// For each rank of this process, what its accelerator has left for tensors. This takes no account of `capacities`.
    std::vector<std::int64_t> measureRoom();
    [[nodiscard]] at::Device firstDevice() const { return m_ranks.front()->device; }

private:
    void connect(int local, const PoolOptions& options, const BackendFactory& world, const BackendFactory& team);
    void releaseCaches(int local, at::Device device);
    void limitMemory(int local, const PoolOptions& options);
    void dispatch(const std::function<void(int index)>& work);
    void awaitRanks(std::unique_lock<std::mutex>& lock);
    void serve(int index, const PoolOptions& options);
    void stop();
    [[nodiscard]] RankRange everyone() const { return {0, size() * m_processes.count()}; }
    [[nodiscard]] BackendFactory backendFor(RankRange group, PoolOptions::Transport transport, bool evenAlone) const;

    Processes m_processes;
    std::shared_ptr<Rendezvous> m_rendezvous;
    std::vector<std::unique_ptr<Rank>> m_ranks;
    std::vector<std::thread> m_threads;
    std::shared_ptr<RankReports> m_reports = std::make_shared<RankReports>();

    std::mutex m_mutex;
    std::condition_variable m_changed;
    /// Null tells the threads to end.
    const std::function<void(int)>* m_work = nullptr;
    std::uint64_t m_round = 0;
    int m_busy = 0;

    std::chrono::seconds m_stallLimit{};
    std::function<void(const Message&)> m_onStall;
};

}  // namespace danlu
