#include "models/families/hunyuan/dit.h"
#include "nn/positions.h"

namespace danlu::hunyuan {
namespace {

constexpr double kTimesteps = 1000;

Shape gridOf(const DitConfig& config, at::IntArrayRef latentShape) {
    return {latentShape[2], latentShape[3] / config.patch, latentShape[4] / config.patch};
}

TensorMap captionInputs(std::span<const Caption> captions, const Placement& placement) {
    Shape lengths;
    for (const Caption& caption : captions) lengths.push_back(caption.tokens_LD.size(0));
    const Tensor text_BLD =
        at::zeros({std::ssize(captions), std::ranges::max(lengths), captions.front().tokens_LD.size(1)},
                  at::dtype(placement.type).device(placement.device));
    std::vector<Tensor> means;
    std::vector<Tensor> pooled;
    for (std::int64_t i = 0; i < std::ssize(captions); ++i) {
        const Tensor tokens = upload(captions[i].tokens_LD, placement.device);
        text_BLD[i].narrow(0, 0, lengths[i]).copy_(tokens);
        means.push_back(tokens.mean(0, /*keepdim=*/false, at::kFloat));
        pooled.push_back(upload(captions[i].pooled_D, placement.device).to(at::kFloat));
    }
    // The lengths decide the shapes of attention's inputs, so they stay on the host.
    return {{"text", text_BLD},
            {"text_lengths", at::tensor(lengths)},
            {"text_mean", at::stack(means)},
            {"pooled", at::stack(pooled)}};
}

}  // namespace

TensorMap ditInputs(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& timesteps_B, double guidance,
                    std::span<const Caption> captions, const Placement& placement) {
    TensorMap inputs = captionInputs(captions, placement);
    inputs["patches"] = toPatches(config, upload(latents_BCTHW, placement.device).to(placement.type));
    inputs["timestep"] = upload(timesteps_B, placement.device);
    // Rounded as in the tools that users take their results to: in bf16, a scale of 6 reaches the network as 6016.
    const Tensor scale_B =
        at::full({std::ssize(captions)}, guidance,
                 at::dtype(placement.type == at::kBFloat16 ? at::kBFloat16 : at::kFloat).device(placement.device));
    inputs["guidance"] = scale_B * kTimesteps;
    inputs["rotary"] =
        rotaryTable(gridOf(config, latents_BCTHW.sizes()), config.rotaryWidths, config.rotaryBase, placement.device);
    return inputs;
}

Tensor toPatches(const DitConfig& config, const Tensor& latents_BCTHW) {
    const Tensor cells = latents_BCTHW.unflatten(4, {-1, config.patch}).unflatten(3, {-1, config.patch});
    return cells.permute({0, 2, 3, 5, 1, 4, 6}).flatten(4).flatten(1, 3);
}

Tensor fromPatches(const DitConfig& config, const Tensor& patches_BND, at::IntArrayRef latentShape) {
    const Shape grid = gridOf(config, latentShape);
    return patches_BND.reshape({-1, grid[0], grid[1], grid[2], config.channels, config.patch, config.patch})
        .permute({0, 4, 1, 2, 5, 3, 6})
        .reshape(latentShape);
}

}  // namespace danlu::hunyuan
