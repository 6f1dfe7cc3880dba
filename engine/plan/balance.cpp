#include "plan/balance.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace danlu {
namespace {

constexpr int kFullSpeed = 100;
/// Cards of one kind differ by a few percent when they are timed.
constexpr double kEqualSpeed = 0.9;
/// Only a device with this much less room than the largest may go without samples.
constexpr double kMuchSmaller = 1.15;
/// A share is then 30 MB of a 14B model.
constexpr double kAllShards = 1000;

Shares sharesOf(std::span<const double> amounts) {
    const double total = std::reduce(amounts.begin(), amounts.end());
    Shares shares;
    shares.reserve(amounts.size());
    for (const double amount : amounts) shares.push_back(static_cast<int>(std::lround(kAllShards * amount / total)));
    return shares;
}

}  // namespace

std::vector<Shares> sampleSharesFor(std::span<const double> speeds, const Budget& budget) {
    const int ranks = static_cast<int>(speeds.size());
    const double fastest = std::ranges::max(speeds);
    Shares shares;
    shares.reserve(speeds.size());
    for (const double speed : speeds) {
        const double pace = speed < kEqualSpeed * fastest ? speed / fastest : 1;
        shares.push_back(std::max(1, static_cast<int>(std::lround(kFullSpeed * pace))));
    }
    std::vector<Shares> options;
    if (std::ranges::min(shares) < kFullSpeed) options.push_back(shares);

    // The smallest go first, each together with those that are much like it.
    std::set<double, std::greater<>> scales;
    for (int rank = 0; rank < ranks; ++rank) scales.insert(budget.scaleOf(rank));
    for (const double scale : scales) {
        const Shares before = shares;
        for (int rank = 0; rank < ranks; ++rank) {
            if (budget.scaleOf(rank) > std::max(kMuchSmaller, scale / kMuchSmaller)) shares[rank] = 0;
        }
        if (shares != before) options.push_back(shares);
    }
    return options;
}

Shares levelledShards(std::span<const double> spareBytes, double shardedBytes) {
    // The rank with the most to spare is filled first, down to the level of the next, and so on.
    std::vector<double> descending(spareBytes.begin(), spareBytes.end());
    std::ranges::sort(descending, std::greater());
    double level = descending.front() - shardedBytes;
    for (std::size_t filled = 1; filled < descending.size() && descending[filled] > level; ++filled)
        level += (descending[filled] - level) / static_cast<double>(filled + 1);
    std::vector<double> amounts;
    amounts.reserve(spareBytes.size());
    for (const double spare : spareBytes) amounts.push_back(std::max(0.0, spare - level));
    return sharesOf(amounts);
}

Shares shardsByRoom(const Budget& budget) {
    std::vector<double> amounts(budget.devices.size());
    for (int rank = 0; rank < std::ssize(amounts); ++rank) amounts[rank] = 1 / budget.scaleOf(rank);
    return sharesOf(amounts);
}

}  // namespace danlu
