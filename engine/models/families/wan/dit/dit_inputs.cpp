#include "models/families/wan/dit/dit.h"
#include "nn/attention/kernels.h"
#include "nn/positions.h"

namespace danlu::wan {
namespace {

constexpr double kRotaryBase = 10000;

Shape gridOf(const DitConfig& config, at::IntArrayRef latentShape) {
    return {latentShape[2] / config.patch[0], latentShape[3] / config.patch[1], latentShape[4] / config.patch[2]};
}

/// [B, C, T, t, H, h, W, w], where capitals count patches and small letters lie within one.
Tensor cutIntoPatches(const DitConfig& config, const Tensor& latents_BCTHW) {
    const Shape grid = gridOf(config, latents_BCTHW.sizes());
    return latents_BCTHW.reshape(
        {latents_BCTHW.size(0), -1, grid[0], config.patch[0], grid[1], config.patch[1], grid[2], config.patch[2]});
}

/// The zero rows that pad a caption to kTextRows give identical keys. A few of them, with the logarithm of the number
/// that each stands for added to their logits, have the same effect at a fraction of the cost.
std::pair<Tensor, Tensor> collapsePadding(std::span<const Tensor> texts, const Placement& placement) {
    std::int64_t longest = 0;
    for (const Tensor& text : texts) longest = std::max(longest, text.size(0));
    const std::int64_t rows = std::min(kTextRows, (longest / kAttentionBiasAlignment + 1) * kAttentionBiasAlignment);

    const at::TensorOptions options = at::dtype(placement.type).device(placement.device);
    const Tensor text_BLD = at::zeros({std::ssize(texts), rows, texts.front().size(1)}, options);
    const Tensor bias_BL = at::zeros({std::ssize(texts), rows}, options);
    for (std::int64_t i = 0; i < std::ssize(texts); ++i) {
        const std::int64_t length = texts[i].size(0);
        text_BLD[i].narrow(0, 0, length).copy_(upload(texts[i], placement.device));
        if (length == rows) continue;
        const double represented = static_cast<double>(kTextRows - length) / static_cast<double>(rows - length);
        bias_BL[i].narrow(0, length, rows - length).fill_(std::log(represented));
    }
    return {text_BLD, bias_BL};
}

/// The noisy latents, a mask that marks the first frame as given, and the start image's latents.
Tensor withStartChannels(const DitConfig& config, const Tensor& noisy_BCTHW, const Tensor& start_BCTHW) {
    Shape shape = noisy_BCTHW.sizes().vec();
    shape[1] = config.inputChannels - 2 * config.channels;
    const Tensor mask = at::zeros(shape, noisy_BCTHW.options());
    mask.select(2, 0).fill_(1);
    return at::cat({noisy_BCTHW, mask, start_BCTHW}, 1);
}

}  // namespace

TensorMap ditInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& timesteps_B,
                    std::span<const Tensor> texts, const Placement& placement, const StartFrames& start) {
    const auto placed = [&](const Tensor& tensor) { return upload(tensor, placement.device).to(placement.type); };
    Tensor latents = placed(latents_BCTHW);
    if (config.readsStartLatents()) latents = withStartChannels(config, latents, placed(start.latents_BCTHW));

    const Shape grid = gridOf(config, latents.sizes());
    Tensor timesteps_BK = upload(timesteps_B, placement.device).unsqueeze(1);
    if (start.held_B.defined()) {
        const Tensor noisy_B1 = 1 - upload(start.held_B, placement.device).unsqueeze(1);
        timesteps_BK = at::cat({timesteps_BK * noisy_B1, timesteps_BK}, 1);
    }
    const std::int64_t spatial = 2 * (config.headWidth / 6);
    const Shape axisWidths{config.headWidth - 2 * spatial, spatial, spatial};
    const auto [text, textBias] = collapsePadding(texts, placement);
    TensorMap inputs{
        {"patches", cutIntoPatches(config, latents).permute({0, 2, 4, 6, 1, 3, 5, 7}).flatten(4).flatten(1, 3)},
        {"timesteps", timesteps_BK},
        {"first_frame", at::empty({0, start.held_B.defined() ? grid[1] * grid[2] : 0}, latents.options())},
        {"rotary", rotaryTable(grid, axisWidths, kRotaryBase, placement.device)},
        {"text", text},
        {"text_bias", textBias}};
    if (config.imageWidth > 0) inputs["image"] = placed(start.features_BLD);
    return inputs;
}

Tensor toOutputPatches(const DitConfig& config, const Tensor& latents_BCTHW) {
    return cutIntoPatches(config, latents_BCTHW).permute({0, 2, 4, 6, 3, 5, 7, 1}).flatten(4).flatten(1, 3);
}

Tensor fromOutputPatches(const DitConfig& config, const Tensor& patches_BND, at::IntArrayRef latentShape) {
    const Shape grid = gridOf(config, latentShape);
    return patches_BND
        .reshape({-1, grid[0], grid[1], grid[2], config.patch[0], config.patch[1], config.patch[2], config.channels})
        .permute({0, 7, 1, 4, 2, 5, 3, 6})
        .reshape(latentShape);
}

}  // namespace danlu::wan
