#pragma once

#include "base/json.h"
#include "parallel/ranks/rank_pool.h"
#include "parallel/strategy.h"
#include "train/trainee.h"

namespace danlu {

struct SelfTestPlan {
    Strategy strategy;
    Precision precision;
    /// 0 trains the whole network.
    int loraRank = 0;
};

/// Between them, they use every stage, kind of checkpointing, offload and precision, and the sequence split.
std::vector<SelfTestPlan> selfTestPlans(int ranks, at::ScalarType halfType);

/// The quantised bases and 8-bit products that those plans lack, with the one that is used most first.
std::vector<Precision> furtherPrecisions(at::ScalarType type);

/// Trains a small random Wan under several plans on these ranks, and compares each with one CPU rank in fp32.
/// `halfType` is the 16-bit type that the devices have. Calls `report` with each check as it ends, and returns what
/// `danlu-cli selftest --json` prints.
Json runSelfTest(const PoolOptions& pool, at::ScalarType halfType,
                 const std::function<void(const Json& check)>& report);

}  // namespace danlu
