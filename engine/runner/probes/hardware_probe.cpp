#include "runner/probes/hardware_probe.h"

#include <numeric>

#include "parallel/ranks/kernel_check.h"
#include "plan/strategies.h"
#include "runner/probes/card_rates.h"
#include "runner/probes/link_probe.h"

namespace danlu {
namespace {

void noteOverheads(RankPool& pool, std::vector<RankDevice>& devices,
                   std::optional<std::int64_t> RankDevice::* overhead) {
    auto device = devices.begin();
    for (const Json& rooms : pool.processes().exchange("room", pool.measureRoom())) {
        for (const Json& room : rooms) {
            (*device).*overhead = std::max<std::int64_t>(0, device->budgetBytes - room.get<std::int64_t>());
            ++device;
        }
    }
}

/// On a card that is too full even for a probe, the plan will say what is lacking.
void ifThereIsRoom(const std::function<void()>& probe) try {
    probe();
} catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch)
}

/// CPU ranks need no other probe, so they are timed only if that decides how a job multiplies.
void timeCpuIfProductsAreOpen(const JobSetup& setup, const PoolOptions& options) {
    const Job& job = setup.job;
    if (!job.adapter || job.products || options.processes.count() > 1 || hasRememberedRates(setup.devices.front()))
        return;
    if (job.baseFormat.value_or(StoredBase::of(setup.model->trainable()).format) != BaseFormat::Int8Rows) return;
    RankPool pool(options);
    rememberRates(setup.devices, measureRates(pool));
}

}  // namespace

void probeHardware(JobSetup& setup, PoolOptions options) {
    if (!isAccelerator(options.devices.front())) return timeCpuIfProductsAreOpen(setup, options);
    std::optional<RankPool> pool(std::in_place, options);
    // The kernels that these load are part of the overhead.
    ifThereIsRoom([&] {
        for (const Message& warning : checkKernels(*pool)) {
            if (options.onWarning) options.onWarning(warning);
        }
        if (options.processes.count() > 1 || std::ranges::all_of(setup.devices, hasRememberedRates)) return;
        rememberRates(setup.devices, measureRates(*pool));
    });
    noteOverheads(*pool, setup.devices, &RankDevice::overheadBytes);
    // Only now, since its all-to-all takes memory that a plan without a split never needs.
    if (pool->size() > 1) ifThereIsRoom([&] { rememberLinkSpeed(setup.devices, measureLink(*pool)); });

    // The widest split takes the most. If the job's does not divide the ranks, the plan will say so.
    const int ranks = static_cast<int>(setup.devices.size());
    options.sequence = std::gcd(setup.job.parallel.sequence.value_or(kWidestSplit), ranks);
    if (options.sequence == 1) return;
    ifThereIsRoom([&] { noteOverheads(pool.emplace(options), setup.devices, &RankDevice::splitOverheadBytes); });
}

}  // namespace danlu
