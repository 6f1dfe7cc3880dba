#include "runner/acceptance/check.h"

#include "parallel/ranks/kernel_check.h"
#include "runner/probes/card_rates.h"

namespace danlu::acceptance {
namespace {

/// Every device, with no link that could fail a check which is not about it.
PoolOptions withoutNccl(const Testbed& testbed) {
    PoolOptions options = testbed.pool(testbed.devices);
    options.transport = PoolOptions::Transport::Direct;
    return options;
}

}  // namespace

Testbed::Testbed(std::string devices, bool isShort, fs::path scratch)
    : devices(std::move(devices)),
      isShort(isShort),
      scratch(std::move(scratch)),
      machine(detectMachine()),
      ranks(selectDevices(this->devices, machine)) {
    if (ranks.front().kind == RankDevice::Kind::Described) std::ignore = pool(this->devices);
}

std::string Testbed::onFirstDevice(int count) const {
    if (!hasGpus()) return c10::str("cpu:", count);
    return c10::Join(",", std::vector(count, ranks.front().selector));
}

PoolOptions Testbed::pool(const std::string& selection) const {
    return PoolOptions::forDevices(selectDevices(selection, machine), machine.cores);
}

PoolOptions Testbed::referencePool() const {
    return {.devices = {at::kCPU}, .threadsPerRank = machine.cores};
}

std::vector<at::ScalarType> Testbed::types() const {
    constexpr int kFirstWithBf16 = 80;
    constexpr int kFirstWithFp16 = 70;
    if (!hasGpus()) return {at::kFloat, at::kBFloat16};
    const int oldest = std::ranges::min(ranks, {}, &RankDevice::computeCapability).computeCapability;
    std::vector types{at::kFloat};
    if (oldest >= kFirstWithBf16) types.push_back(at::kBFloat16);
    if (oldest >= kFirstWithFp16) types.push_back(at::kHalf);
    return types;
}

Checks allChecks(const Testbed& testbed) {
    Checks checks;
    checks.push_back({"kernels", "kernels", [&testbed]() -> Json {
                          RankPool pool(withoutNccl(testbed));
                          const std::vector<Message> warnings = checkKernels(pool);
                          return {{"passed", warnings.empty()}, {"warnings", warnings}};
                      }});
    checks.push_back({"rates", "rates", [&testbed]() -> Json {
                          RankPool pool(withoutNccl(testbed));
                          return {{"passed", true}, {"rates", measureRates(pool)}};
                      }});
    addModelChecks(checks, testbed);
    addShardingChecks(checks, testbed);
    addMethodChecks(checks, testbed);
    addMemoryChecks(checks, testbed);
    addRecoveryChecks(checks, testbed);
    return checks;
}

}  // namespace danlu::acceptance
