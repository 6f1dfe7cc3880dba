#include "models/families/cosyvoice/flow/flow_parts.h"

namespace danlu::cosyvoice {

Network flow(const FlowConfig& config) {
    Network network = flowEncoder(config);
    std::ranges::move(config.dit ? flowDit(config) : flowUnet(config), std::back_inserter(network));
    return network;
}

std::string maskName(std::size_t level) {
    return "frame_mask." + std::to_string(level);
}

std::string attentionBiasName(std::size_t level) {
    return "frame_bias." + std::to_string(level);
}

void declareNorm(std::vector<WeightSpec>& weights, const std::string& module, std::int64_t width) {
    for (const char* name : {".weight", ".bias"}) {
        weights.push_back({.name = module + name, .shape = {width}, .fullPrecision = true});
    }
}

Tensor convolveFrames(const Weights& module, const Tensor& x, std::int64_t before, std::int64_t after,
                      std::int64_t stride) {
    const Tensor x_BCT = x.transpose(1, 2);
    const bool even = before == after;
    // Otherwise the kernel would make this copy for itself, in forward and again in backward.
    return at::conv1d(even ? x_BCT.contiguous() : at::constant_pad_nd(x_BCT, {before, after}), module["weight"],
                      module["bias"], stride, even ? before : 0, /*dilation=*/1, x.size(2) / module["weight"].size(1))
        .transpose(1, 2)
        .contiguous();
}

Tensor maskedGroupNorm(const Weights& module, const Tensor& x, const Tensor& mask, std::int64_t groups) {
    const Tensor x_BTGC = x.to(at::kFloat).unflatten(2, {groups, -1});
    const Tensor real = mask.to(at::kFloat).unsqueeze(3);
    const Tensor share = real / (real.sum(1, /*keepdim=*/true) * x_BTGC.size(3));
    const auto mean = [&](const Tensor& values) { return (values * share).sum({1, 3}, /*keepdim=*/true); };
    const Tensor centred = x_BTGC - mean(x_BTGC);
    const Tensor normed = centred * (mean(centred.square()) + 1e-5).rsqrt();
    return at::addcmul(module["bias"], normed.flatten(2), module["weight"]).to(x.scalar_type());
}

}  // namespace danlu::cosyvoice
