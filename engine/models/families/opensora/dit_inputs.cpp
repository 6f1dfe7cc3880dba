#include <limits>

#include "models/families/opensora/dit.h"
#include "nn/attention/kernels.h"

namespace danlu::opensora {
namespace {

/// The captions at one length, and a bias that hides the padding from attention.
std::pair<Tensor, Tensor> padCaptions(const std::vector<Condition>& conditions, const Placement& placement) {
    std::int64_t rows = 0;
    for (const Condition& condition : conditions) rows = std::max(rows, condition.text.size(0));
    rows = (rows + kAttentionBiasAlignment - 1) / kAttentionBiasAlignment * kAttentionBiasAlignment;

    const at::TensorOptions options = at::dtype(placement.type).device(placement.device);
    const Tensor text_BLD = at::zeros({std::ssize(conditions), rows, conditions.front().text.size(1)}, options);
    const Tensor bias_BL = at::full({std::ssize(conditions), rows}, -std::numeric_limits<double>::infinity(), options);
    for (std::int64_t i = 0; i < std::ssize(conditions); ++i) {
        const Tensor& text = conditions[i].text;
        text_BLD[i].narrow(0, 0, text.size(0)).copy_(upload(text, placement.device));
        bias_BL[i].narrow(0, 0, text.size(0)).zero_();
    }
    return {text_BLD, bias_BL};
}

}  // namespace

TensorMap ditInputs(const Tensor& latents_BCTHW, const std::vector<Condition>& conditions, const Placement& placement) {
    const std::int64_t frames = latents_BCTHW.size(2);
    std::vector<float> timesteps;
    std::vector<float> dropped;
    std::vector<float> held(conditions.size() * frames);
    std::vector<Tensor> formats;
    for (const Condition& condition : conditions) {
        for (const int frame : condition.heldFrames) held.at(formats.size() * frames + frame) = 1;
        timesteps.push_back(static_cast<float>(condition.timestep));
        dropped.push_back(condition.dropsCaption ? 1 : 0);
        formats.push_back(condition.format);
    }
    const auto [text, textBias] = padCaptions(conditions, placement);
    const auto onDevice = [&](const Tensor& tensor) { return upload(tensor, placement.device); };
    return {{"latents", onDevice(latents_BCTHW)},
            {"timestep", onDevice(at::tensor(timesteps))},
            {"held", onDevice(at::tensor(held)).view({-1, frames})},
            {"format", onDevice(at::stack(formats))},
            {"dropped", onDevice(at::tensor(dropped))},
            {"text", text},
            {"text_bias", textBias}};
}

}  // namespace danlu::opensora
