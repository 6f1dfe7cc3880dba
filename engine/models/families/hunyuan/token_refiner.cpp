// Llama's states know only the tokens before them. The refiner lets each see the whole caption. That is short, so every
// member of a sequence split refines all of it and then keeps its share.

#include "models/families/hunyuan/dit_units.h"
#include "nn/attention/joint_attention.h"
#include "nn/norms.h"
#include "nn/residual.h"
#include "nn/sequence.h"

namespace danlu::hunyuan {
namespace {

constexpr std::int64_t kExpansion = 4;

std::string blockName(std::int64_t index) {
    return "txt_in.individual_token_refiner.blocks." + std::to_string(index);
}

void declareBlock(std::vector<WeightSpec>& weights, const std::string& block, std::int64_t width) {
    for (const char* norm : {".norm1", ".norm2"}) {
        declareLinear(weights, {.name = block + norm, .shape = {width}, .fullPrecision = true});
    }
    declareLinear(weights, {block + ".self_attn_qkv", {3 * width, width}});
    declareLinear(weights, {block + ".self_attn_proj", {width, width}});
    declareLinear(weights, {block + ".mlp.fc1", {kExpansion * width, width}});
    declareLinear(weights, {block + ".mlp.fc2", {width, kExpansion * width}});
    declareLinear(weights, {block + ".adaLN_modulation.1", {2 * width, width}});
}

Tensor runBlock(const Weights& weights, Tensor x_BLD, const Tensor& condition, std::span<const std::int64_t> lengths,
                std::int64_t heads, const Pass& pass) {
    Pass unsplit{.adapter = pass.adapter};
    const auto layer = [&](const char* name) { return Linear(weights.in(name), unsplit); };
    const auto normed = [&](const char* name) {
        return layerNorm(x_BLD, weights.in(name)["weight"], weights.in(name)["bias"], kNormEpsilon);
    };
    const std::vector<Tensor> gates = modulation(weights.in("adaLN_modulation.1"), condition, unsplit);
    const std::vector<Tensor> qkv = layer("self_attn_qkv")(normed("norm1")).unflatten(2, {3, heads, -1}).unbind(2);
    const Tensor mixed =
        attendJointly(qkv[0].contiguous(), qkv[1].contiguous(), qkv[2].contiguous(), 0, lengths, unsplit);
    x_BLD = addGated(x_BLD, layer("self_attn_proj")(mixed.flatten(2)), gates[0]);
    return addGated(x_BLD, layer("mlp.fc2")(at::silu(layer("mlp.fc1")(normed("norm2")))), gates[1]);
}

}  // namespace

Unit tokenRefiner(const DitConfig& config) {
    const Embedder time = Embedder::ofNumber("txt_in.t_embedder");
    const Embedder context("txt_in.c_embedder.linear_1", "txt_in.c_embedder.linear_2");
    Unit unit{.name = "txt_in", .reads = {"text", "text_mean", "text_lengths", "timestep"}};
    declareLinear(unit.weights, {"txt_in.input_embedder", {config.width(), config.textWidth}});
    time.declare(unit, config.width());
    context.declare(unit, config.width(), config.textWidth);
    for (std::int64_t index = 0; index < config.refinerBlocks; ++index) {
        declareBlock(unit.weights, blockName(index), config.width());
    }
    unit.run = [=](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        Tensor text = Linear(weights.in("txt_in.input_embedder"), pass)(inputs.at("text"));
        const Tensor moment = time(weights, inputs.at("timestep"), pass);
        const Tensor condition =
            toCondition(moment + context(weights, inputs.at("text_mean"), pass), text.scalar_type());
        for (std::int64_t index = 0; index < config.refinerBlocks; ++index) {
            text = runBlock(weights.in(blockName(index)), text, condition, lengthsIn(inputs.at("text_lengths")),
                            config.heads, pass);
        }
        return {{"text", tokenShare(text, pass)}};
    };
    return unit;
}

}  // namespace danlu::hunyuan
