#include "plan/advice.h"

#include <algorithm>

namespace danlu {
namespace {

/// Cards that differ by less, as when the desktop sits on one, count as alike.
constexpr double kAlike = 0.85;

}  // namespace

std::vector<RankDevice> withoutWeakest(std::vector<RankDevice> devices) {
    const double mostMemory = static_cast<double>(std::ranges::max(devices, {}, &RankDevice::budgetBytes).budgetBytes);
    const double mostSpeed = std::ranges::max(devices, {}, &RankDevice::flopsPerSecond).flopsPerSecond;
    const auto strength = [&](const RankDevice& device) {
        return std::min(static_cast<double>(device.budgetBytes) / mostMemory, device.flopsPerSecond / mostSpeed);
    };
    const double least = strength(std::ranges::min(devices, {}, strength));
    if (least > kAlike || devices.front().selector.empty()) return {};
    // Its equals go with it, or nothing would be gained.
    std::erase_if(devices, [&](const RankDevice& device) { return strength(device) * kAlike <= least; });
    return devices;
}

std::string selectorOf(const std::vector<RankDevice>& devices) {
    std::string text;
    for (const RankDevice& device : devices) text += (text.empty() ? "" : ",") + device.selector;
    return text;
}

}  // namespace danlu
