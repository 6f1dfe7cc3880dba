#include "models/families/opensora/dit.h"

#include "models/families/opensora/dit_block.h"
#include "nn/linear.h"
#include "nn/norms.h"
#include "nn/positions.h"

namespace danlu::opensora {
namespace {

constexpr bool kFullPrecision = true;
constexpr std::int64_t kWaves = 256;

std::int64_t patchesAlong(const Tensor& latents, std::int64_t side) {
    return (latents.size(side) + kPatchSide - 1) / kPatchSide;
}

/// [B * T, S, C * 4]. An odd side is padded with zeros.
Tensor cutIntoPatches(const Tensor& latents_BCTHW) {
    const Tensor even = at::constant_pad_nd(
        latents_BCTHW, {0, latents_BCTHW.size(4) % kPatchSide, 0, latents_BCTHW.size(3) % kPatchSide});
    const Tensor cut = even.unflatten(4, {-1, kPatchSide}).unflatten(3, {-1, kPatchSide});
    return cut.permute({0, 2, 3, 5, 1, 4, 6}).flatten(4).flatten(2, 3).flatten(0, 1);
}

/// In the head's patches the channel varies fastest.
Tensor joinPatches(const Tensor& patches, const Tensor& latents_BCTHW) {
    const Tensor cut = patches.view({latents_BCTHW.size(0), latents_BCTHW.size(2), patchesAlong(latents_BCTHW, 3),
                                     patchesAlong(latents_BCTHW, 4), kPatchSide, kPatchSide, -1});
    const Tensor even = cut.permute({0, 6, 1, 2, 4, 3, 5}).flatten(5).flatten(3, 4);
    return even.narrow(3, 0, latents_BCTHW.size(3)).narrow(4, 0, latents_BCTHW.size(4));
}

/// [S, D]: columns before rows, and sines before cosines. Both axes span the same range whatever the picture's size.
Tensor positions(const DitConfig& config, const Tensor& latents_BCTHW, const Tensor& format) {
    const std::int64_t rows = patchesAlong(latents_BCTHW, 3);
    const std::int64_t columns = patchesAlong(latents_BCTHW, 4);
    const Tensor span = (format[0] * format[1]).rsqrt() * config.referenceSide *
                        std::round(std::sqrt(static_cast<double>(rows * columns)));
    const auto along = [&](std::int64_t length) {
        const Tensor places = at::arange(length, format.options()) * span / length;
        const std::vector<Tensor> waves = sinusoids(places, config.width / 2).chunk(2, 1);
        return at::cat({waves[1], waves[0]}, 1);
    };
    const Shape grid{rows, columns, config.width / 2};
    return at::cat({along(columns).expand(grid), along(rows).unsqueeze(1).expand(grid)}, 2).flatten(0, 1);
}

Tensor embedCaption(const Weights& weights, const TensorMap& inputs, const Pass& pass) {
    const Tensor& text_BLD = inputs.at("text");
    const Tensor& null = weights["y_embedding"];
    const Tensor fitted = at::constant_pad_nd(null, {0, 0, 0, text_BLD.size(1) - null.size(0)});
    const Tensor chosen = at::where(inputs.at("dropped").view({-1, 1, 1}) > 0, fitted, text_BLD);
    return Linear(weights.in("y_proj.fc2"), pass)(at::gelu(Linear(weights.in("y_proj.fc1"), pass)(chosen), "tanh"));
}

TensorMap runEmbedding(const DitConfig& config, const Weights& weights, const TensorMap& inputs, const Pass& pass) {
    const Tensor& latents = inputs.at("latents");
    const Tensor& held_BT = inputs.at("held");
    const std::vector<Tensor> format = inputs.at("format").split(1, 1);
    const auto [height, width, fps] = std::tie(format[0], format[1], format[2]);
    // From [B, N] to [B, N, width of the embedder].
    const auto embed = [&](const char* name, const Tensor& values) {
        const Weights layers = weights.in(name).in("mlp");
        const Tensor hidden = at::silu(Linear(layers.in("0"), pass)(sinusoids(values.flatten(), kWaves)));
        return Linear(layers.in("2"), pass)(hidden).unflatten(0, values.sizes());
    };
    const Tensor time_BTD = embed("t_embedder", inputs.at("timestep").unsqueeze(1) * (1 - held_BT));
    const Tensor size_B1D = at::cat(
        {embed("csize_embedder", height), embed("csize_embedder", width), embed("ar_embedder", height / width)}, 2);
    const Tensor pace_B1D = embed("fl_embedder", at::full_like(fps, latents.size(2))) + embed("fps_embedder", fps);
    const auto modulation = [&](const char* name, const Tensor& extra) {
        return Linear(weights.in(name), pass)(at::silu(time_BTD + extra)).view({held_BT.numel(), -1, config.width});
    };
    const Tensor angles = at::arange(latents.size(2), fps.options()).view({1, -1, 1, 1}) * weights["rope.freqs"];

    const at::ScalarType type = inputs.at("text").scalar_type();
    const Tensor x = Linear(weights.in("x_embedder.proj"), pass)(cutIntoPatches(latents.to(type)));
    return {{"x", x + positions(config, latents, inputs.at("format")[0]).to(type)},
            {"spatial_modulation", modulation("t_block.1", size_B1D)},
            {"temporal_modulation", modulation("t_block_temp.1", pace_B1D)},
            {"head_modulation", time_BTD.view({-1, 1, config.width})},
            {"rotary", at::stack({angles.cos(), angles.sin()}, -1)},
            {"text", embedCaption(weights.in("y_embedder"), inputs, pass)}};
}

Unit embedding(const DitConfig& config) {
    const std::int64_t width = config.width;
    Unit unit{
        .name = "embedding",
        .weights = {{.name = "y_embedder.y_embedding", .shape = {config.textRows, config.textWidth}, .constant = true},
                    {.name = "rope.freqs", .shape = {config.headWidth() / 2}, .fullPrecision = true, .constant = true}},
        .reads = {"latents", "timestep", "held", "format", "dropped", "text"}};
    declareLinear(unit.weights, {"x_embedder.proj", {width, config.channels, 1, kPatchSide, kPatchSide}});
    declareLinear(unit.weights, {"y_embedder.y_proj.fc1", {width, config.textWidth}});
    declareLinear(unit.weights, {"y_embedder.y_proj.fc2", {width, width}});
    const std::map<std::string, std::int64_t> embedders{
        {"t", width}, {"csize", width / 3}, {"ar", width / 3}, {"fl", width}, {"fps", width}};
    for (const auto& [name, size] : embedders) {
        declareLinear(unit.weights, {name + "_embedder.mlp.0", {size, kWaves}, kFullPrecision});
        declareLinear(unit.weights, {name + "_embedder.mlp.2", {size, size}, kFullPrecision});
    }
    declareLinear(unit.weights, {"t_block.1", {6 * width, width}, kFullPrecision});
    declareLinear(unit.weights, {"t_block_temp.1", {3 * width, width}, kFullPrecision});
    unit.run = [config](const Weights& weights, const TensorMap& inputs, Pass& pass) {
        return runEmbedding(config, weights, inputs, pass);
    };
    return unit;
}

Unit head(const DitConfig& config) {
    Unit unit{.name = "head",
              .weights = {{"final_layer.scale_shift_table", {2, config.width}, kFullPrecision}},
              .reads = {"x", "head_modulation", "latents"}};
    declareLinear(
        unit.weights,
        {"final_layer.linear", {kPatchSide * kPatchSide * 2 * config.channels, config.width}, kFullPrecision});
    unit.run = [](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights layer = weights.in("final_layer");
        const std::vector<Tensor> modulation = (layer["scale_shift_table"] + inputs.at("head_modulation")).chunk(2, 1);
        const Tensor normed = layerNorm(inputs.at("x").to(at::kFloat), modulation[1] + 1, modulation[0], kNormEpsilon);
        return {{"prediction", joinPatches(Linear(layer.in("linear"), pass)(normed), inputs.at("latents"))}};
    };
    return unit;
}

}  // namespace

Network dit(const DitConfig& config) {
    Network network{embedding(config)};
    for (std::int64_t index = 0; index < config.blocks; ++index) network.push_back(ditBlock(config, index));
    network.push_back(head(config));
    return network;
}

}  // namespace danlu::opensora
