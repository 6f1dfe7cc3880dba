#include "drafting/device_choice.h"

#include <algorithm>

#include "base/error.h"
#include "hardware/device_request.h"

namespace danlu::drafting {

at::ScalarType draftingType(const RankDevice& device, const std::string& precision, const DeviceNeeds& needs) {
    constexpr int kFirstWithFastFp16 = 70;
    constexpr int kFirstWithBf16 = 80;
    const bool hasBf16 = device.computeCapability >= kFirstWithBf16;
    if (precision == "auto") {
        if (hasBf16 && !needs.prefersFp16) return at::kBFloat16;
        return device.computeCapability >= kFirstWithFastFp16 ? at::kHalf : at::kFloat;
    }
    if (precision != "bf16") return precision == "fp16" ? at::kHalf : at::kFloat;
    if (!hasBf16 && device.kind != RankDevice::Kind::Cpu) throw InputError("bf16_unsupported", {{"name", device.name}});
    return at::kBFloat16;
}

std::vector<RankDevice> freeDevices(const std::string& description, const std::string& precision,
                                    const DeviceNeeds& needs, const Machine& machine) {
    if (needs.connections > 0) return selectDevices("cpu:" + std::to_string(needs.connections), machine);
    const bool isAutomatic = parseDevices(description).kind == DeviceRequest::Kind::Automatic;
    const bool lacksGpus = machine.gpus.empty() && !machine.gpuProblem;
    std::vector<RankDevice> devices = selectDevices(isAutomatic && lacksGpus ? "cpu" : description, machine);
    if (isAutomatic) {
        // A job's plan counts on all the memory that its cards had free, also while it does not use it.
        std::erase_if(devices, [&](const RankDevice& device) {
            const auto gpu = std::ranges::find(machine.gpus, device.uuid, &Gpu::uuid);
            return gpu != machine.gpus.end() && gpu->ownBytes > 0;
        });
        if (devices.empty()) throw InputError("drafting.gpus_busy");
    }

    const auto neededOn = [&](const RankDevice& device) {
        constexpr std::int64_t kContextBytes = std::int64_t{600} << 20;
        const auto width = static_cast<std::int64_t>(c10::elementSize(draftingType(device, precision, needs)));
        return needs.parameters * width + needs.workingBytes +
               (device.kind == RankDevice::Kind::Gpu ? kContextBytes : 0);
    };
    const auto isTooSmall = [&](const RankDevice& device) { return device.budgetBytes < neededOn(device); };
    const RankDevice blamed = isAutomatic ? std::ranges::max(devices, {}, &RankDevice::budgetBytes)
                                          : std::ranges::min(devices, {}, &RankDevice::budgetBytes);
    if (isTooSmall(blamed)) {
        throw InputError("drafting.no_room",
                         {{"name", blamed.name}, {"free", blamed.budgetBytes}, {"needed", neededOn(blamed)}});
    }
    std::erase_if(devices, isTooSmall);
    return devices;
}

}  // namespace danlu::drafting
