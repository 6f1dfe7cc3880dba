#include "models/families/opensora/dit_block.h"

#include <span>

#include "nn/attention/attention.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/residual.h"

namespace danlu::opensora {
namespace {

Tensor attendToSelf(const DitConfig& config, const Weights& weights, const Tensor& x_BND, const Tensor& rotary,
                    Pass& pass) {
    const std::vector<Tensor> parts =
        Linear(weights.in("qkv"), pass)(x_BND).unflatten(2, {3, config.heads, -1}).unbind(2);
    // The rotation comes before the norm, against custom. The weights were trained so.
    const auto prepared = [&](Tensor heads, const char* norm) {
        if (rotary.defined()) heads = rotate(heads, rotary);
        return config.normsQueriesAndKeys ? rmsNorm(heads, weights.in(norm)["weight"], kNormEpsilon) : heads;
    };
    // A picture's only frame attends to itself alone.
    const Tensor mixed = x_BND.size(1) == 1
                             ? parts[2]
                             : attend(prepared(parts[0], "q_norm"), prepared(parts[1], "k_norm"), parts[2], {}, pass);
    return Linear(weights.in("proj"), pass)(mixed.flatten(2));
}

Tensor attendToText(const DitConfig& config, const Weights& weights, const Tensor& x_BND, const TensorMap& inputs,
                    Pass& pass) {
    const Tensor query = Linear(weights.in("q_linear"), pass)(x_BND).unflatten(2, {config.heads, -1});
    const std::vector<Tensor> keyAndValue =
        Linear(weights.in("kv_linear"), pass)(inputs.at("text")).unflatten(2, {2, config.heads, -1}).unbind(2);
    const Tensor mixed = attend(query, keyAndValue[0], keyAndValue[1], inputs.at("text_bias"), pass);
    return Linear(weights.in("proj"), pass)(mixed.flatten(2));
}

/// Between [B * T, S, D] and [B * S, T, D].
Tensor swapTimeAndSpace(const Tensor& x, std::int64_t samples) {
    return x.unflatten(0, {samples, -1}).transpose(1, 2).flatten(0, 1);
}

TensorMap runBlock(const DitConfig& config, const Weights& weights, const TensorMap& inputs, Pass& pass) {
    // Each part of the block has a shift, a scale and a gate.
    const std::vector<Tensor> both = (weights["scale_shift_table"] + inputs.at("spatial_modulation")).chunk(6, 1);
    const std::span spatial = std::span(both).first(3);
    const std::span feedForward = std::span(both).last(3);
    const std::vector<Tensor> temporal =
        (weights["scale_shift_table_temporal"] + inputs.at("temporal_modulation")).chunk(3, 1);
    const std::int64_t samples = inputs.at("text").size(0);

    Tensor x = inputs.at("x");
    const auto modulated = [&](std::span<const Tensor> by) { return layerNorm(x, by[1] + 1, by[0], kNormEpsilon); };
    x = addGated(x, attendToSelf(config, weights.in("attn"), modulated(spatial), {}, pass), spatial[2]);

    Tensor overTime = swapTimeAndSpace(modulated(temporal), samples);
    overTime = attendToSelf(config, weights.in("attn_temp"), overTime, inputs.at("rotary"), pass);
    x = addGated(x, swapTimeAndSpace(overTime, samples), temporal[2]);

    x = x +
        attendToText(config, weights.in("cross_attn"), x.view({samples, -1, config.width}), inputs, pass).view_as(x);

    return {{"x", closeWithFeedForward(x, modulated(feedForward), feedForward[2], Linear(weights.in("mlp.fc1"), pass),
                                       Linear(weights.in("mlp.fc2"), pass), pass)}};
}

}  // namespace

Unit ditBlock(const DitConfig& config, std::int64_t index) {
    const std::int64_t width = config.width;
    Unit unit{.name = "blocks." + std::to_string(index),
              .reads = {"x", "spatial_modulation", "temporal_modulation", "rotary", "text", "text_bias"},
              .isBlock = true};
    const std::string prefix = unit.name + ".";
    const std::map<std::string, Shape> layers{
        {"attn.qkv", {3 * width, width}},        {"attn.proj", {width, width}},
        {"attn_temp.qkv", {3 * width, width}},   {"attn_temp.proj", {width, width}},
        {"cross_attn.q_linear", {width, width}}, {"cross_attn.kv_linear", {2 * width, width}},
        {"cross_attn.proj", {width, width}},     {"mlp.fc1", {config.hiddenWidth, width}},
        {"mlp.fc2", {width, config.hiddenWidth}}};
    for (const auto& [name, shape] : layers) {
        declareLinear(unit.weights, {.name = prefix + name, .shape = shape, .adaptable = true});
    }
    std::map<std::string, Shape> exact{{"scale_shift_table", {6, width}}, {"scale_shift_table_temporal", {3, width}}};
    if (config.normsQueriesAndKeys) {
        for (const std::string norm : {"attn.q_norm", "attn.k_norm", "attn_temp.q_norm", "attn_temp.k_norm"}) {
            exact[norm + ".weight"] = {config.headWidth()};
        }
    }
    for (const auto& [name, shape] : exact) {
        unit.weights.push_back({.name = prefix + name, .shape = shape, .fullPrecision = true});
    }
    unit.run = [config, name = unit.name](const Weights& weights, const TensorMap& inputs, Pass& pass) {
        return runBlock(config, weights.in(name), inputs, pass);
    };
    return unit;
}

}  // namespace danlu::opensora
