#include <cmath>
#include <numbers>

#include "models/families/minimax/codec/video_vae.h"
#include "nn/attention/attention.h"
#include "nn/linear.h"
#include "nn/placement.h"

// The residual stream, the norms and both ends are in fp32, as the makers keep them.

namespace danlu::minimax {
namespace {

Tensor projectTokens(const Weights& layer, const Tensor& x) {
    return at::linear(x.to(layer["weight"].scalar_type()), layer["weight"], layer["bias"]);
}

Tensor withUnitRms(const Tensor& x, double epsilon) {
    const Tensor wide = x.to(at::kFloat);
    return wide * (wide.square().mean(-1, /*keepdim=*/true) + epsilon).rsqrt();
}

/// [N, 1, turnedWidth / 2] on the host. Each axis runs from -1 to 1 within the tile, and the further tokens are at 0.
Tensor tileAngles(const VideoVaeConfig& config, at::IntArrayRef grid) {
    std::vector<Tensor> axes;
    axes.reserve(grid.size());
    for (const std::int64_t cells : grid) axes.push_back((2 * at::arange(cells, at::kFloat) + 1) / cells - 1);
    const Tensor places_NA = at::cat({at::cartesian_prod(axes), at::zeros({config.registers + 1, 3})});
    const std::int64_t count = config.turnedWidth / 6;
    const Tensor frequencies = 2 * std::numbers::pi * at::pow(config.ropeBase, -at::arange(count, at::kFloat) / count);
    return (places_NA.unsqueeze(2) * frequencies).flatten(1).unsqueeze(1);
}

/// Channel i turns with channel i + turnedWidth / 2, and those past turnedWidth stay.
Tensor turnHalves(const Tensor& x_BNHD, const Tensor& angles) {
    const std::int64_t half = angles.size(-1);
    const Tensor first = x_BNHD.narrow(3, 0, half);
    const Tensor second = x_BNHD.narrow(3, half, half);
    const Tensor cosine = angles.cos();
    const Tensor sine = angles.sin();
    return at::cat({first * cosine - second * sine, second * cosine + first * sine, x_BNHD.slice(3, 2 * half)}, 3);
}

Unit decoderStem(const VideoVaeConfig& config) {
    const std::int64_t channels = config.latentChannels;
    const std::int64_t width = config.decoderWidth();
    std::vector<WeightSpec> weights{
        {.name = "decoder.register_tokens", .shape = {1, config.registers, width}, .fullPrecision = true}};
    declareLinear(weights, {.name = "post_quant_conv", .shape = {channels, channels, 1, 1, 1}, .fullPrecision = true});
    declareLinear(weights, {.name = "decoder.x_embedder", .shape = {width, channels}, .fullPrecision = true});
    const auto run = [config](const Weights& own, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        const Tensor& latents = inputs.at("latents");
        const Tensor mixed =
            at::linear(latents.flatten(2).mT(), own["post_quant_conv.weight"].flatten(1), own["post_quant_conv.bias"]);
        const Tensor x = projectTokens(own.in("decoder.x_embedder"), mixed);
        return {{"x", at::cat({x, own["decoder.register_tokens"], x.new_zeros({1, 1, x.size(2)})}, 1)},
                {"angles", upload(tileAngles(config, latents.sizes().slice(2)), x.device())}};
    };
    return {.name = "vae.stem", .weights = weights, .reads = {"latents"}, .run = run};
}

Tensor attendWithinTile(const VideoVaeConfig& config, const Weights& attention, const Tensor& x, const Tensor& angles,
                        Pass& pass) {
    const Tensor joined = projectTokens(attention.in("to_qkv"), x);
    const std::vector<Tensor> parts = config.stacksQkv ? joined.unflatten(2, {3, config.heads, -1}).unbind(2)
                                                       : joined.unflatten(2, {config.heads, 3, -1}).unbind(3);
    const auto placed = [&](const Tensor& heads) {
        return turnHalves(withUnitRms(heads, config.decoderEpsilon), angles).to(heads.scalar_type());
    };
    const Tensor mixed = attend(placed(parts[0]), placed(parts[1]), parts[2].contiguous(), {}, pass);
    return projectTokens(attention.in("to_out"), mixed.flatten(2));
}

Unit decoderBlock(const VideoVaeConfig& config, std::int64_t index) {
    const std::string name = c10::str("decoder.transformer_blocks.", index);
    const std::int64_t width = config.decoderWidth();
    std::vector<WeightSpec> weights;
    for (const char* vector : {".norm1.weight", ".norm2.weight", ".scale1", ".scale2"})
        weights.push_back({.name = name + vector, .shape = {width}, .fullPrecision = true});
    declareLinear(weights, {name + ".attn.to_qkv", {3 * width, width}});
    declareLinear(weights, {name + ".attn.to_out", {width, width}});
    declareLinear(weights, {name + ".ff.w1", {2 * config.hiddenFactor * width, width}});
    declareLinear(weights, {name + ".ff.w2", {width, config.hiddenFactor * width}});
    const auto run = [config, name](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights own = all.in(name);
        Tensor x = inputs.at("x");
        const auto normed = [&](const char* gain) { return withUnitRms(x, config.decoderEpsilon) * own[gain]; };
        x = x +
            own["scale1"] * attendWithinTile(config, own.in("attn"), normed("norm1.weight"), inputs.at("angles"), pass);
        const std::vector<Tensor> halves = projectTokens(own.in("ff.w1"), normed("norm2.weight")).chunk(2, 2);
        return {{"x", x + own["scale2"] * projectTokens(own.in("ff.w2"), at::silu(halves[0]) * halves[1])}};
    };
    return {.name = "vae." + name, .weights = weights, .reads = {"x", "angles"}, .run = run};
}

Unit decoderHead(const VideoVaeConfig& config) {
    constexpr std::int64_t kFrames = VideoVaeConfig::kFramesPerLatent;
    const std::int64_t width = config.decoderWidth();
    const std::int64_t side = config.stride();
    std::vector<WeightSpec> weights;
    declareLinear(weights, {.name = "decoder.norm_out", .shape = {width}, .fullPrecision = true});
    declareLinear(weights,
                  {.name = "decoder.proj_out", .shape = {3 * kFrames * side * side, width}, .fullPrecision = true});
    const auto run = [=, epsilon = config.decoderEpsilon](const Weights& own, const TensorMap& inputs,
                                                          Pass& /*pass*/) -> TensorMap {
        const at::IntArrayRef grid = inputs.at("latents").sizes().slice(2);
        const Tensor x = at::layer_norm(inputs.at("x").narrow(1, 0, c10::multiply_integers(grid)), {width},
                                        own["decoder.norm_out.weight"], own["decoder.norm_out.bias"], epsilon);
        const Tensor video = projectTokens(own.in("decoder.proj_out"), x)
                                 .view({grid[0], grid[1], grid[2], 3, kFrames, side, side})
                                 .permute({3, 0, 4, 1, 5, 2, 6})
                                 .reshape({1, 3, grid[0] * kFrames, grid[1] * side, grid[2] * side});
        const PixelStatistics colours(video.device());
        return {{"video", video * (2 * colours.deviation) + (2 * colours.mean - 1)}};
    };
    return {.name = "vae.head", .weights = weights, .reads = {"x", "latents"}, .run = run};
}

}  // namespace

Network videoDecoder(const VideoVaeConfig& config) {
    Network network{decoderStem(config)};
    for (std::int64_t index = 0; index < config.layers; ++index) network.push_back(decoderBlock(config, index));
    network.push_back(decoderHead(config));
    return network;
}

double videoDecoderFlops(const VideoVaeConfig& config, std::int64_t latents) {
    const std::int64_t tokens = latents + config.registers + 1;
    const std::int64_t width = config.decoderWidth();
    return 2 * static_cast<double>(config.layers * tokens * width) *
           static_cast<double>((4 + 3 * config.hiddenFactor) * width + 2 * tokens);
}

}  // namespace danlu::minimax
