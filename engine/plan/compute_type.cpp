#include "plan/compute_type.h"

#include <algorithm>

#include "base/error.h"

namespace danlu {
namespace {

constexpr int kFirstWithFastFp16 = 70;

}  // namespace

const RankDevice& oldestOf(const std::vector<RankDevice>& devices) {
    return *std::ranges::min_element(devices, {}, &RankDevice::computeCapability);
}

at::ScalarType chooseComputeType(const std::string& wanted, const std::vector<RankDevice>& devices,
                                 const Model* model) {
    const RankDevice& oldest = oldestOf(devices);
    const bool hasBf16 = oldest.computeCapability >= kFirstWithBf16;
    if (wanted == "auto") {
        if (hasBf16) return at::kBFloat16;
        if (model != nullptr && model->overflowsFp16()) return at::kFloat;
        return oldest.computeCapability >= kFirstWithFastFp16 ? at::kHalf : at::kFloat;
    }
    if (wanted != "bf16") return wanted == "fp16" ? at::kHalf : at::kFloat;
    if (!hasBf16 && oldest.kind != RankDevice::Kind::Cpu) throw InputError("bf16_unsupported", {{"name", oldest.name}});
    return at::kBFloat16;
}

}  // namespace danlu
