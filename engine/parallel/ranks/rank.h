#pragma once

#include "parallel/communication/communicator.h"
#include "parallel/profiling/memory_account.h"
#include "parallel/streams.h"

namespace danlu {

/// How the ranks of a pool report to whoever runs it.
struct RankReports {
    std::function<void(const Message&)> warn;
    std::atomic<bool> warnedOfCpu = false;
    /// The ranks that are at work of which no duration is too long.
    std::atomic<int> unwatched = 0;
};

/// What one rank's thread works with.
struct Rank {
    at::Device device;
    Communicator world;
    /// The ranks that share each of this rank's clips.
    Communicator sequence;
    SideStream side;
    /// The tensors of a CPU or meta rank that a GPU would hold.
    std::shared_ptr<MemoryAccount> memory;
    /// The tensors that are offloaded.
    std::shared_ptr<MemoryAccount> hostMemory = std::make_shared<MemoryAccount>();
    Rendezvous* rendezvous = nullptr;
    /// The ranks on this rank's GPU, itself included, and whether it is the first of them.
    int sharers = 1;
    bool leadsDevice = true;
    std::shared_ptr<RankReports> reports = std::make_shared<RankReports>();
    /// Since the peak was reset. A replayed round uses memory that the allocator counts as free.
    std::int64_t replayedPeakBytes = 0;

    /// One of `ranks`, on the meta device: it has every tensor's shape but no data, and no peers.
    static Rank imagine(int ranks, int sequence, int index = 0);

    [[nodiscard]] int index() const { return world.member(); }
    /// Ranks that split a sequence form one team and work on the same samples.
    [[nodiscard]] int team() const { return index() / sequence.size(); }
    [[nodiscard]] int teams() const { return world.size() / sequence.size(); }

    /// Uninitialised and flat. Offloaded memory is pinned if the device is an accelerator.
    [[nodiscard]] Tensor allocate(std::int64_t elements, at::ScalarType type, bool offloaded = false) const;
    /// Runs work whose tensors stay in RAM even when the rank has a GPU, so that a CPU rank is not charged for them.
    void onHost(const std::function<void()>& work) const;

    /// Runs work on the rank's device. If it does not fit there the CPU does it, with a warning, since that is slow.
    void onDeviceOrCpu(const std::function<void(at::Device device)>& work) const;

    // A GPU keeps one count for all of its ranks, so each reports an equal share of it.
    [[nodiscard]] std::int64_t liveBytes() const;
    [[nodiscard]] std::int64_t peakBytes() const;
    /// With what a GPU's allocator had cached or could not use.
    [[nodiscard]] std::int64_t peakReservedBytes() const;
    [[nodiscard]] std::int64_t reservedBytes() const;
    void resetPeak();

    /// Returns when all ranks have come with the same purpose.
    void meetAll(const std::string& purpose) const;

    /// Names the samples in hand for error messages, and shows the watchdog that the rank is alive.
    void setActivity(std::string activity) const;
};

}  // namespace danlu
