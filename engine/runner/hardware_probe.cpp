#include "runner/hardware_probe.h"

#include <numeric>

#include "parallel/kernel_check.h"
#include "plan/strategies.h"
#include "runner/card_rates.h"
#include "runner/link_probe.h"

namespace danlu {
namespace {

void noteOverheads(const RankPool& pool, std::vector<RankDevice>& devices,
                   std::optional<std::int64_t> RankDevice::* overhead) {
    auto device = devices.begin();
    for (const Json& rooms : pool.processes().exchange("room", pool.roomBytes())) {
        for (const Json& room : rooms) {
            (*device).*overhead = std::max<std::int64_t>(0, device->budgetBytes - room.get<std::int64_t>());
            ++device;
        }
    }
}

void measureSpeeds(RankPool& pool, const std::vector<RankDevice>& devices, const PoolOptions& options) try {
    if (pool.size() > 1) rememberLinkSpeed(devices, measureLink(pool));
    if (std::ranges::all_of(devices, hasRememberedRates)) return;
    for (const Message& warning : checkKernels(pool)) {
        if (options.onWarning) options.onWarning(warning);
    }
    rememberRates(devices, measureRates(pool));
} catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): the plan will say what such a full card lacks.
}

}  // namespace

void probeHardware(JobSetup& setup, PoolOptions options) {
    if (!isAccelerator(options.devices.front())) return;
    {
        RankPool pool(options);
        noteOverheads(pool, setup.devices, &RankDevice::overheadBytes);
        if (options.processes.count() == 1) measureSpeeds(pool, setup.devices, options);
    }
    // The widest split takes the most. If the job's does not divide the ranks, the plan will say so.
    const int ranks = static_cast<int>(setup.devices.size());
    options.sequence = std::gcd(setup.job.parallel.sequence.value_or(kWidestSplit), ranks);
    if (options.sequence > 1) noteOverheads(RankPool(options), setup.devices, &RankDevice::splitOverheadBytes);
}

}  // namespace danlu
