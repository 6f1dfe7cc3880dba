#pragma once

#include <span>

#include "plan/plan.h"

// How shards and samples are shared out among devices that differ.

namespace danlu {

/// The values of Strategy::samples that are worth trying beside equal ones: by speed, and without the devices that
/// have the least memory. `speeds` is by rank, in any unit. Empty for equal devices.
std::vector<Shares> sampleSharesFor(std::span<const double> speeds, const Budget& budget);

/// Shares of `shardedBytes` that leave every rank with the same to spare, as far as that can be. `spareBytes` is what
/// each has to spare under equal shares, and may be negative.
Shares levelledShards(std::span<const double> spareBytes, double shardedBytes);

/// Shares in proportion to each device's room, which stand until a candidate's memory is known.
Shares shardsByRoom(const Budget& budget);

}  // namespace danlu
