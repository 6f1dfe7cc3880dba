#pragma once

#include "job/job.h"
#include "parallel/ranks/rank_pool.h"

namespace danlu {

/// Runs each collective on known values, and returns the all-gather's speed in bytes per second and rank.
/// Throws Error if a value arrives wrong.
double measureLink(RankPool& pool);

/// Keeps the speed between these GPUs in the cache folder, for all later plans. Does nothing for other devices.
void rememberLinkSpeed(const std::vector<RankDevice>& devices, double bytesPerSecond);
std::optional<double> rememberedLinkSpeed(const std::vector<RankDevice>& devices);

/// How to try NCCL in a process of its own, since it may hang and reads its settings only once.
struct LinkProbe {
    /// Called as `program probe-link --devices D`; exit code 0 means that NCCL works.
    fs::path program;
    std::chrono::milliseconds limit = std::chrono::seconds(90);
};

/// Leaves the pool on NCCL if that works, if need be without peer-to-peer; otherwise switches it to direct copies.
/// A transport that the user set is taken as it is.
void chooseTransport(PoolOptions& pool, const ParallelSettings& settings,
                     const std::function<void(const Message&)>& warn, LinkProbe probe = {});

}  // namespace danlu
