#include "runner/probes/link_probe.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <numeric>

#include "base/installation.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* kNoPeerToPeer = "NCCL_P2P_DISABLE";

bool succeeds(const LinkProbe& probe, std::string devices) {
    std::string program = probe.program.string();
    std::string command = "probe-link";
    std::string flag = "--devices";
    const std::array<char*, 5> arguments{program.data(), command.data(), flag.data(), devices.data(), nullptr};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    const int error = ::posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return false;

    int status = 0;
    for (const auto deadline = Clock::now() + probe.limit; Clock::now() < deadline;) {
        if (::waitpid(child, &status, WNOHANG) == child) return WIFEXITED(status) && WEXITSTATUS(status) == 0;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    // Not waited for: a process that is stuck in the driver may never end.
    ::kill(child, SIGKILL);
    return false;
}

/// Empty unless the devices are several GPUs of this process.
fs::path speedFileOf(const std::vector<RankDevice>& devices) {
    std::string names;
    for (const RankDevice& device : devices) names += device.uuid;
    if (devices.size() < 2 || names.empty()) return {};
    return cacheFolder() / "links" / (checksumOf(names) + ".json");
}

/// Each element of a buffer, as the number of the rank that owns it.
Tensor ownersOf(std::int64_t elements, int ranks, const Shares& shares) {
    Tensor owners = at::empty({elements}, at::kFloat);
    for (int owner = 0; owner < ranks; ++owner) sliceOf(owners, owner, ranks, shares).fill_(owner);
    return owners;
}

void checkCollectives(Rank& rank, std::int64_t mostElements) {
    const int ranks = rank.world.size();
    const std::int64_t elements = mostElements - mostElements % (ranks * kShardBlock);
    const auto expect = [&](const Tensor& received, const Tensor& expected) {
        if (!received.to(at::kCPU).eq(expected).all().item<bool>())
            throw Error("link_corrupts", {{"rank", rank.index()}});
    };
    const Tensor own = at::full({elements}, rank.index(), at::dtype(at::kFloat).device(rank.device));
    const Tensor buffer = at::empty_like(own);
    rank.world.allToAll("probe", buffer, own);
    expect(buffer, ownersOf(elements, ranks, {}));
    // Unequal slices travel by other collectives than equal ones.
    Shares rising(ranks);
    std::iota(rising.begin(), rising.end(), 1);
    for (const Shares& shares : {Shares(), rising}) {
        rank.world.allGather("probe", {buffer.copy_(own)}, shares);
        expect(buffer, ownersOf(elements, ranks, shares));
        rank.world.reduceScatter("probe", {buffer.copy_(own)}, shares);
        expect(rank.world.ownSlice(buffer, shares), at::arange(ranks, at::kFloat).sum());
    }
}

}  // namespace

double measureLink(RankPool& pool) {
    constexpr std::int64_t kSliceElements = 2 << 20;
    constexpr int kRepeats = 8;
    double speed = 0;
    pool.run([&](Rank& rank) {
        checkCollectives(rank, kSliceElements);
        const Tensor buffer = rank.allocate(kSliceElements * rank.world.size(), at::kFloat).zero_();
        const auto waitForDevice = [&] { std::ignore = buffer[0].item<float>(); };
        waitForDevice();
        const std::int64_t before = rank.world.traffic();
        const auto begin = Clock::now();
        for (int i = 0; i < kRepeats; ++i) rank.world.allGather("speed", {buffer});
        waitForDevice();
        const std::chrono::duration<double> elapsed = Clock::now() - begin;
        if (rank.index() == 0) speed = static_cast<double>(rank.world.traffic() - before) / elapsed.count();
    });
    return speed;
}

void rememberLinkSpeed(const std::vector<RankDevice>& devices, double bytesPerSecond) {
    const fs::path file = speedFileOf(devices);
    if (file.empty()) return;
    makeFolder(file.parent_path());
    writeFileAtomically(file, toLine({{"version", 1}, {"bytes_per_second", bytesPerSecond}}));
}

std::optional<double> rememberedLinkSpeed(const std::vector<RankDevice>& devices) try {
    const fs::path file = speedFileOf(devices);
    if (file.empty()) return std::nullopt;
    const Json speed = readJsonFile(file).value("bytes_per_second", Json());
    return speed.is_number() && speed > 0 ? std::optional(speed.get<double>()) : std::nullopt;
} catch (const InputError&) {
    return std::nullopt;
}

void chooseTransport(PoolOptions& pool, const ParallelSettings& settings,
                     const std::function<void(const Message&)>& warn, LinkProbe probe) {
    if (settings.transport == "direct") pool.transport = PoolOptions::Transport::Direct;
    if (settings.transport || pool.transport != PoolOptions::Transport::Nccl || pool.devices.size() == 1) return;
    if (probe.program.empty()) probe.program = programFolder() / "danlu-cli";
    if (succeeds(probe, settings.devices)) return;
    ::setenv(kNoPeerToPeer, "1", /*replace=*/1);
    if (succeeds(probe, settings.devices)) return warn(Message{"link_without_peer_to_peer"});
    pool.transport = PoolOptions::Transport::Direct;
    warn(Message{"link_direct"});
}

}  // namespace danlu
