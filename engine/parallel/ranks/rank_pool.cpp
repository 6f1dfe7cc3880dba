#include "parallel/ranks/rank_pool.h"

#include <ATen/core/grad_mode.h>

#include <ATen/Parallel.h>
#include <c10/core/StreamGuard.h>

#include "nn/device.h"
#include "nn/placement.h"
#include "parallel/communication/thread_rendezvous.h"
#include "parallel/ranks/cuda_devices.h"
#include "parallel/sharding/block_arena.h"

namespace danlu {

PoolOptions PoolOptions::forDevices(const std::vector<RankDevice>& ranks, int cores) {
    PoolOptions options{.threadsPerRank = std::max(1, cores / static_cast<int>(ranks.size()))};
    for (const RankDevice& rank : ranks) {
        if (rank.kind == RankDevice::Kind::Described) throw InputError("devices_only_described", {{"name", rank.name}});
        const bool isGpu = rank.kind == RankDevice::Kind::Gpu;
        options.devices.push_back(isGpu ? findCudaDevice(rank) : at::Device(at::kCPU));
        options.capacities.push_back(rank.capped ? rank.budgetBytes : MemoryAccount::kUnlimited);
        if (isGpu) options.transport = Transport::Nccl;
    }
    // NCCL takes each GPU only once.
    if (std::ranges::max(ranks, {}, &RankDevice::sharers).sharers > 1) options.transport = Transport::Direct;
    return options;
}

RankPool::RankPool(const PoolOptions& options)
    : m_processes(options.processes),
      m_rendezvous(m_processes.rendezvous()),
      m_ranks(options.devices.size()),
      m_stallLimit(options.stallLimit),
      m_onStall(options.onStall) {
    TORCH_CHECK(everyone().size % options.sequence == 0, "The sequence split must divide the number of ranks");
    if (!m_rendezvous) m_rendezvous = std::make_shared<ThreadRendezvous>(size());
    installCountingAllocators();
    at::set_num_threads(options.threadsPerRank);
    m_reports->warn = options.onWarning;

    const BackendFactory world = backendFor(everyone(), options.transport, options.connectsAlone);
    std::vector<BackendFactory> teams;
    for (int first = 0; first < everyone().size; first += options.sequence) {
        teams.push_back(backendFor({first, options.sequence}, options.transport, /*evenAlone=*/false));
    }

    for (int local = 0; local < size(); ++local) m_threads.emplace_back(&RankPool::serve, this, local, options);
    try {
        dispatch([&](int local) {
            connect(local, options, world, teams[(firstRank() + local) / options.sequence]);
            limitMemory(local, options);
        });
    } catch (...) {
        stop();
        throw;
    }
}

void RankPool::connect(int local, const PoolOptions& options, const BackendFactory& world, const BackendFactory& team) {
    const at::Device device = options.devices[local];
    const int index = firstRank() + local;
    const int member = index % options.sequence;
    const SideStream side(device);
    limitAllocator(device, MemoryAccount::kUnlimited);
    // What earlier pools have cached serves only their streams, and NCCL cannot use it either. Since the ranks meet
    // in this, NCCL's set-up starts only when every device has proved usable.
    releaseCaches(local, device);

    const bool onHost = !isAccelerator(device);
    m_ranks[local] = std::make_unique<Rank>(Rank{
        .device = device,
        .world = Communicator(everyone(), index, m_rendezvous.get(), world(index, device)),
        .sequence = Communicator({index - member, options.sequence}, index, m_rendezvous.get(), team(member, device)),
        .side = side,
        .memory = std::make_shared<MemoryAccount>(onHost && !options.capacities.empty() ? options.capacities[local]
                                                                                        : MemoryAccount::kUnlimited),
        .rendezvous = m_rendezvous.get(),
        .sharers = onHost ? 1 : static_cast<int>(std::ranges::count(options.devices, device)),
        .leadsDevice = onHost || std::ranges::find(options.devices, device) - options.devices.begin() == local,
        .reports = m_reports,
    });
    Rank& rank = *m_ranks[local];
    // NCCL takes an all-to-all's buffers at the first one that is large enough to need them, by which time the card
    // would be full. That allocates within the launch, so the teams take turns.
    constexpr std::int64_t kBytesToEachPeer = 16 << 20;
    const bool exchanges = options.sequence > 1 && device.is_cuda();
    for (int turn = 0; exchanges && turn < rank.teams(); ++turn) {
        rank.meetAll("connect teams");
        if (turn != rank.team()) continue;
        const Tensor parts = rank.allocate(kBytesToEachPeer * options.sequence, at::kByte).zero_();
        const Tensor received = at::empty_like(parts);
        rank.sequence.allToAll("connect", received, parts);
        synchronise(device);
    }
    rank.meetAll("connected");
}

void RankPool::limitMemory(int local, const PoolOptions& options) {
    const Rank& rank = *m_ranks[local];
    if (!isAccelerator(rank.device)) return;
    const std::int64_t room = roomForAllocator(rank.device);
    std::int64_t limit = options.capacities.empty() ? room : 0;
    for (int other = 0; other < std::ssize(options.capacities); ++other) {
        if (options.devices[other] == rank.device) limit += std::min(options.capacities[other], room - limit);
    }
    limitAllocator(rank.device, limit);
}

BackendFactory RankPool::backendFor(RankRange group, PoolOptions::Transport transport, bool evenAlone) const {
    if (group.size == 1 && !evenAlone) return [](int, at::Device) { return nullptr; };
    const bool useNccl = transport == PoolOptions::Transport::Nccl;
    if (m_processes.count() > 1) return m_processes.backend(group, useNccl);
    return useNccl ? ncclBackend(group) : directBackend(*m_rendezvous, group);
}

RankPool::~RankPool() {
    stop();
}

void RankPool::stop() {
    {
        const std::scoped_lock lock(m_mutex);
        m_work = nullptr;
        ++m_round;
    }
    m_changed.notify_all();
    for (std::thread& thread : m_threads) thread.join();
}

void RankPool::run(const Task& task) {
    dispatch([&](int index) {
        Rank& rank = *m_ranks[index];
        const ChargeTo account(rank.memory);
        task(rank);
        // A rank that returns while others wait for it in a collective is caught by this meeting.
        rank.meetAll("end of task");
    });
}

std::vector<std::int64_t> RankPool::measureRoom() {
    std::vector<std::int64_t> rooms(size());
    run([&](Rank& rank) { rooms[rank.index() - firstRank()] = roomForAllocator(rank.device) / rank.sharers; });
    return rooms;
}

void RankPool::releaseCaches() {
    dispatch([&](int local) { releaseCaches(local, m_ranks[local]->device); });
}

void RankPool::releaseCaches(int local, at::Device device) {
    synchronise(device);
    m_rendezvous->meet(firstRank() + local, everyone(), "devices at rest");
    // On a rank's thread, since CUDA would give any other a context on the first GPU.
    if (local == 0) releaseCachedMemory(device);
    m_rendezvous->meet(firstRank() + local, everyone(), "caches released");
}

void RankPool::watch(std::chrono::seconds limit, std::function<void(const Message&)> onStall) {
    m_stallLimit = limit;
    m_onStall = std::move(onStall);
}

void RankPool::dispatch(const std::function<void(int)>& work) {
    std::unique_lock lock(m_mutex);
    m_work = &work;
    m_busy = size();
    ++m_round;
    m_changed.notify_all();
    awaitRanks(lock);
    m_rendezvous->rethrowFailure();
}

void RankPool::awaitRanks(std::unique_lock<std::mutex>& lock) {
    // Counting wake-ups, not clock time, keeps a suspended machine or process from looking stalled.
    int quietSeconds = 0;
    std::uint64_t heartbeat = m_rendezvous->heartbeat();
    while (!m_changed.wait_for(lock, std::chrono::seconds(1), [&] { return m_busy == 0; })) {
        const std::uint64_t previous = std::exchange(heartbeat, m_rendezvous->heartbeat());
        quietSeconds = heartbeat == previous && m_reports->unwatched == 0 ? quietSeconds + 1 : 0;
        if (m_onStall && quietSeconds == m_stallLimit.count()) m_onStall(m_rendezvous->describeStall(quietSeconds));
    }
}

void RankPool::serve(int index, const PoolOptions& options) {
    at::init_num_threads();
    if (options.devices[index].is_cpu()) keepFreedMemory();
    // Recording is switched on only around the units that will be differentiated.
    const at::NoGradGuard unrecorded;
    c10::OptionalStreamGuard computeStream;
    for (std::uint64_t round = 1;; ++round) {
        std::unique_lock lock(m_mutex);
        m_changed.wait(lock, [&] { return m_round >= round; });
        const std::function<void(int)>* work = m_work;
        lock.unlock();
        if (work == nullptr) break;
        try {
            // Not the default stream, which copies between devices would make wait for each other.
            if (const auto stream = round == 1 ? newStream(options.devices[index]) : std::nullopt) {
                computeStream.reset_stream(*stream);
            }
            (*work)(index);
        } catch (...) {
            m_rendezvous->fail(firstRank() + index, std::current_exception());
        }
        lock.lock();
        if (--m_busy == 0) m_changed.notify_all();
    }
    m_ranks[index].reset();
}

}  // namespace danlu
