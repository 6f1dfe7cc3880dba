#include "models/families/minimax/codec/video_vae.h"
#include "nn/linear.h"
#include "nn/placement.h"

namespace danlu::minimax {
namespace {

/// Mirrors the edges, and puts blank frames first, so that no frame sees a later one.
Tensor convolveCausally(const Weights& layer, Tensor x_BCTHW, const Shape& stride = {1, 1, 1}, bool keepsSize = true) {
    Tensor weight = layer["weight"];
    if (weight.size(2) == 1) return at::conv3d(x_BCTHW, weight, layer["bias"]);
    const std::int64_t before = keepsSize ? 1 : 0;
    const std::int64_t after = keepsSize || stride[1] > 1 ? 1 : 0;
    x_BCTHW = at::reflection_pad3d(x_BCTHW, {before, after, before, after, 0, 0});
    if (x_BCTHW.size(2) == 1) {
        // The other taps would meet only the blank frames.
        weight = weight.slice(2, 2);
    } else {
        x_BCTHW = at::constant_pad_nd(x_BCTHW, {0, 0, 0, 0, 2, 0});
    }
    return at::conv3d(x_BCTHW, weight, layer["bias"], stride);
}

/// The norm takes each frame by itself.
Tensor activateFrames(const VideoVaeConfig& config, const Weights& norm, const Tensor& x_BCTHW) {
    Tensor normed_TCHW = at::group_norm(x_BCTHW[0].transpose(0, 1).contiguous(), config.groups, norm["weight"],
                                        norm["bias"], config.encoderEpsilon);
    return at::silu_(normed_TCHW).transpose(0, 1).unsqueeze(0);
}

Tensor runEncoderBlock(const VideoVaeConfig& config, const Weights& block, const Tensor& x) {
    Tensor change = convolveCausally(block.in("conv1"), activateFrames(config, block.in("norm1"), x));
    change = activateFrames(config, block.in("norm2"), change);
    change = convolveCausally(block.in("conv2"), std::move(change));
    const Weights shortcut = block.in("nin_shortcut");
    return change.add_(shortcut.optional("weight").defined() ? convolveCausally(shortcut, x) : x);
}

bool levelShrinks(const VideoVaeConfig& config, std::size_t level) {
    return config.spatialFactors[level] * config.temporalFactors[level] > 1;
}

Tensor encodeTile(const VideoVaeConfig& config, const Weights& weights, const Tensor& pixels) {
    const PixelStatistics colours(pixels.device());
    const Weights encoder = weights.in("encoder");
    Tensor x = convolveCausally(encoder.in("conv_in"),
                                ((pixels.to(at::kFloat) / 255 - colours.mean) / colours.deviation).contiguous());
    for (std::size_t level = 0; level < config.widths.size(); ++level) {
        const Weights own = encoder.in(c10::str("down.", level));
        for (std::int64_t block = 0; block < config.blocksPerLevel; ++block)
            x = runEncoderBlock(config, own.in(c10::str("block.", block)), x);
        if (!levelShrinks(config, level)) continue;
        const Shape stride{config.temporalFactors[level], config.spatialFactors[level], config.spatialFactors[level]};
        x = convolveCausally(own.in("downsample.conv"), std::move(x), stride, /*keepsSize=*/false);
    }
    x = convolveCausally(encoder.in("conv_out"), activateFrames(config, encoder.in("norm_out"), x));
    return convolveCausally(weights.in("quant_conv"), x);
}

}  // namespace

PixelStatistics::PixelStatistics(at::Device device)
    : mean(upload(at::tensor({0.485F, 0.456F, 0.406F}).view({3, 1, 1, 1}), device)),
      deviation(upload(at::tensor({0.229F, 0.224F, 0.225F}).view({3, 1, 1, 1}), device)) {}

Network videoEncoder(const VideoVaeConfig& config) {
    std::vector<WeightSpec> weights;
    const auto declareNorm = [&](const std::string& name, std::int64_t width) {
        declareLinear(weights, {.name = name, .shape = {width}, .fullPrecision = true});
    };
    const auto declareConvolution = [&](const std::string& name, std::int64_t from, std::int64_t to,
                                        std::int64_t kernel) {
        declareLinear(weights, {.name = name, .shape = {to, from, kernel, kernel, kernel}, .fullPrecision = true});
    };
    std::int64_t width = config.widths.front();
    declareConvolution("encoder.conv_in", 3, width, 3);
    for (std::size_t level = 0; level < config.widths.size(); ++level) {
        const std::int64_t wider = config.widths[level];
        for (std::int64_t block = 0; block < config.blocksPerLevel; ++block, width = wider) {
            const std::string name = c10::str("encoder.down.", level, ".block.", block);
            declareNorm(name + ".norm1", width);
            declareConvolution(name + ".conv1", width, wider, 3);
            declareNorm(name + ".norm2", wider);
            declareConvolution(name + ".conv2", wider, wider, 3);
            if (width != wider) declareConvolution(name + ".nin_shortcut", width, wider, 1);
        }
        if (levelShrinks(config, level))
            declareConvolution(c10::str("encoder.down.", level, ".downsample.conv"), width, width, 3);
    }
    declareNorm("encoder.norm_out", width);
    declareConvolution("encoder.conv_out", width, 2 * config.latentChannels, 3);
    declareConvolution("quant_conv", 2 * config.latentChannels, 2 * config.latentChannels, 1);
    const auto run = [config](const Weights& own, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        return {{"moments", encodeTile(config, own, inputs.at("pixels"))}};
    };
    return {{.name = "vae.encoder", .weights = weights, .reads = {"pixels"}, .run = run}};
}

}  // namespace danlu::minimax
