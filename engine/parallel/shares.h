#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace danlu {

/// What each member of a group gets of something, in proportion. Empty for equal parts.
using Shares = std::vector<int>;

/// Every rank's shard is a whole number of these elements, which keeps each tensor aligned for the kernels.
inline constexpr std::int64_t kShardBlock = 256;

/// A member's run of a flat buffer's elements.
struct Extent {
    std::int64_t offset = 0;
    std::int64_t elements = 0;
};

/// With shares, the buffer must have a block for each member. Even a share of 0 gets one, so no shard is ever empty.
inline Extent extentOf(std::int64_t elements, int member, int members, const Shares& shares = {}) {
    if (shares.empty()) return {elements / members * member, elements / members};
    const std::int64_t furtherBlocks = elements / kShardBlock - members;
    const int total = std::reduce(shares.begin(), shares.end());
    const auto beginOf = [&](int index) {
        return kShardBlock * (index + furtherBlocks * std::reduce(shares.begin(), shares.begin() + index) / total);
    };
    return {beginOf(member), beginOf(member + 1) - beginOf(member)};
}

/// From 0 to 1.
inline double fractionOf(const Shares& shares, int member, int members) {
    if (shares.empty()) return 1.0 / members;
    return static_cast<double>(shares[member]) / std::reduce(shares.begin(), shares.end());
}

}  // namespace danlu
