#pragma once

#include "parallel/ranks/rank.h"

namespace danlu {

/// Takes a table of doubles on the rank's device, with a row for each rank, of which this rank has filled its own.
/// Returns the sum of the rows on the host, the same on every rank. A collective, which waits for the device.
Tensor sumOverRanks(Rank& rank, const std::string& purpose, const Tensor& table);

}  // namespace danlu
