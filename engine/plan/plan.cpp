#include "plan/plan.h"

#include <algorithm>

namespace danlu {
namespace {

// What a GPU holds besides tensors, until a run has measured it.
constexpr std::int64_t kContextBytes = std::int64_t{900} << 20;
constexpr std::int64_t kCommunicatorBytes = std::int64_t{600} << 20;
/// An all-to-all's buffers for each peer, where NVLink gives it many channels.
constexpr std::int64_t kNvLinkPeerBytes = std::int64_t{470} << 20;
constexpr double kSlowestNvLink = 50e9;
constexpr double kFragmentation = 0.08;
/// A CPU rank's kernels take scratch memory that shapes do not show.
constexpr double kCpuScratch = 0.05;
/// Devices count as equal if the smallest has this share of the largest one's room.
constexpr double kEqualRoom = 0.97;

struct Allowance {
    double factor = 1;
    std::int64_t bytes = 0;
};

std::int64_t assumedOverhead(const std::vector<RankDevice>& devices, const RankDevice& device, int sequence) {
    const std::int64_t context = kContextBytes / device.sharers;
    if (devices.size() == 1 || std::ranges::max(devices, {}, &RankDevice::sharers).sharers > 1) return context;
    if (sequence == 1) return context + kCommunicatorBytes;
    return context + 2 * kCommunicatorBytes +
           (device.rates.link > kSlowestNvLink ? (sequence - 1) * kNvLinkPeerBytes : 0);
}

Allowance allowanceOn(const std::vector<RankDevice>& devices, int rank, int sequence) {
    const RankDevice& device = devices[rank];
    if (device.kind == RankDevice::Kind::Cpu) return {1 + kCpuScratch, 0};
    const std::optional<std::int64_t>& measured = sequence > 1 ? device.splitOverheadBytes : device.overheadBytes;
    return {1 + kFragmentation, measured.value_or(assumedOverhead(devices, device, sequence))};
}

}  // namespace

std::int64_t Footprint::highestPeak() const {
    return std::max({stepPeak(), peakWith(validation), peakWith(sampling), peakWith(residence.save)});
}

std::int64_t Budget::neededBytes(std::int64_t tensorBytes, int rank, int sequence) const {
    const Allowance allowance = allowanceOn(devices, rank, sequence);
    return std::llround(static_cast<double>(tensorBytes) * allowance.factor) + allowance.bytes;
}

std::int64_t Budget::roomForTensors(int rank, int sequence) const {
    const Allowance allowance = allowanceOn(devices, rank, sequence);
    const auto free = static_cast<double>(devices[rank].budgetBytes - allowance.bytes);
    return std::max<std::int64_t>(0, std::llround(free / allowance.factor));
}

bool Budget::isUnequal() const {
    std::vector<std::int64_t> rooms(devices.size());
    for (int rank = 0; rank < std::ssize(devices); ++rank) rooms[rank] = roomForTensors(rank);
    const auto [least, most] = std::ranges::minmax(rooms);
    return static_cast<double>(least) < kEqualRoom * static_cast<double>(most);
}

double Budget::scaleOf(int rank) const {
    if (!isUnequal()) return 1;
    std::int64_t most = 0;
    for (int other = 0; other < std::ssize(devices); ++other) most = std::max(most, roomForTensors(other));
    return static_cast<double>(most) / static_cast<double>(std::max<std::int64_t>(1, roomForTensors(rank)));
}

std::int64_t Budget::scaledStepPeak(const Candidate& candidate) const {
    // A device without any room would scale a peak past the type's range.
    constexpr double kHighest = 1e18;
    double peak = 0;
    for (int rank = 0; rank < std::ssize(devices); ++rank)
        peak = std::max(peak, static_cast<double>(candidate.footprints[rank].stepPeak()) * scaleOf(rank));
    return std::llround(std::min(peak, kHighest));
}

std::pair<int, std::int64_t> Budget::tightest(const Candidate& candidate) const {
    std::pair<int, std::int64_t> least{0, MemoryAccount::kUnlimited};
    for (int rank = 0; rank < std::ssize(devices); ++rank) {
        const std::int64_t spare = devices[rank].budgetBytes - neededBytes(candidate.footprints[rank].highestPeak(),
                                                                           rank, candidate.strategy.sequence);
        if (spare < least.second) least = {rank, spare};
    }
    return least;
}

std::int64_t Budget::pinnedBytes(const Candidate& candidate) {
    std::int64_t bytes = 0;
    for (const Footprint& footprint : candidate.footprints)
        bytes += footprint.residence.kept.host + footprint.step.arena;
    return bytes;
}

std::int64_t Budget::neededHostBytes(const Candidate& candidate) const {
    // Only the first rank writes checkpoints.
    return pinnedBytes(candidate) + workingBytes + candidate.footprints.front().residence.save.host;
}

std::map<std::string, std::vector<std::int64_t>> Plan::phases() const {
    std::map<std::string, std::vector<std::int64_t>> peaks{{"encode_text", codecs.text},
                                                           {"encode_media", codecs.media}};
    for (std::size_t rank = 0; const Footprint& footprint : chosen.footprints) {
        const Memory preview{std::max(footprint.sampling.device, codecs.decoding[rank++])};
        peaks["train"].push_back(footprint.stepPeak());
        peaks["validation"].push_back(footprint.peakWith(footprint.validation));
        peaks["preview"].push_back(footprint.peakWith(preview));
        peaks["save"].push_back(footprint.peakWith(footprint.residence.save));
    }
    return peaks;
}

}  // namespace danlu
