#pragma once

#include "parallel/ranks/rank_pool.h"
#include "train/trainee.h"

namespace danlu::acceptance {

/// The devices that the acceptance run tries, and how hard.
struct Testbed {
    /// Throws InputError if `devices` cannot be used.
    Testbed(std::string devices, bool isShort, fs::path scratch);

    /// As `parallel.devices`.
    std::string devices;
    /// Small sizes, which a CPU gets through in a minute.
    bool isShort = false;
    /// An empty folder of this run's own.
    fs::path scratch;
    Machine machine;
    std::vector<RankDevice> ranks;

    [[nodiscard]] bool hasGpus() const { return ranks.front().kind == RankDevice::Kind::Gpu; }
    /// As `parallel.devices`: so many ranks that all work on the first device.
    [[nodiscard]] std::string onFirstDevice(int count) const;
    [[nodiscard]] PoolOptions pool(const std::string& selection) const;
    /// The one CPU rank that everything is compared with.
    [[nodiscard]] PoolOptions referencePool() const;
    /// fp32, and then the 16-bit types that every device has, the usual one first.
    [[nodiscard]] std::vector<at::ScalarType> types() const;
    /// The type that a job would train in on a GPU.
    [[nodiscard]] at::ScalarType halfType() const { return types().at(std::min<std::size_t>(1, types().size() - 1)); }
};

struct Check {
    /// "kernels", "rates", "model", "sharding", "link", "memory" or "recovery".
    std::string kind;
    std::string name;
    /// Returns "passed" and what it measured. A failure may also be thrown.
    std::function<Json()> run;
    /// Of a model, as `inspect` spells it.
    std::string family;
};

using Checks = std::vector<Check>;

/// Listing them touches no device and builds no network. The testbed must outlive them.
Checks allChecks(const Testbed& testbed);

// Each appends its kind.
void addModelChecks(Checks& checks, const Testbed& testbed);
void addShardingChecks(Checks& checks, const Testbed& testbed);
/// LoKr, DoRA, Prodigy and token routing on two ranks, and on a GPU replayed rounds, which count as checks of sharding.
void addMethodChecks(Checks& checks, const Testbed& testbed);
void addMemoryChecks(Checks& checks, const Testbed& testbed);
void addRecoveryChecks(Checks& checks, const Testbed& testbed);

}  // namespace danlu::acceptance
