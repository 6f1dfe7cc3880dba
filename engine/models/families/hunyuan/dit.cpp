#include "models/families/hunyuan/dit_units.h"
#include "nn/attention/joint_attention.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/sequence.h"

namespace danlu::hunyuan {
namespace {

constexpr bool kFullPrecision = true;

Unit embedding(const DitConfig& config) {
    const Embedder time = Embedder::ofNumber("time_in");
    const Embedder guidance = Embedder::ofNumber("guidance_in");
    const Embedder pooled("vector_in.in_layer", "vector_in.out_layer");
    Unit unit{.name = "embedding", .reads = {"patches", "timestep", "guidance", "pooled"}};
    declareLinear(unit.weights, {"img_in.proj", {config.width(), config.channels, 1, config.patch, config.patch}});
    time.declare(unit, config.width());
    guidance.declare(unit, config.width());
    pooled.declare(unit, config.width(), config.pooledWidth);
    unit.run = [=](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Tensor x = Linear(weights.in("img_in.proj"), pass)(tokenShare(inputs.at("patches"), pass));
        Tensor sum = time(weights, inputs.at("timestep"), pass);
        sum = sum + pooled(weights, inputs.at("pooled"), pass);
        sum = sum + guidance(weights, inputs.at("guidance"), pass);
        return {{"x", x}, {"condition", toCondition(sum, x.scalar_type())}};
    };
    return unit;
}

Unit head(const DitConfig& config) {
    Unit unit{.name = "head", .reads = {"x", "condition", "rotary"}};
    declareLinear(unit.weights, {"final_layer.adaLN_modulation.1", {2 * config.width(), config.width()}});
    declareLinear(unit.weights, {"final_layer.linear", {config.patchWidth(), config.width()}, kFullPrecision});
    unit.run = [](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in("final_layer");
        const Tensor video = inputs.at("x").narrow(1, 0, shareLength(inputs.at("rotary").size(1), pass));
        const std::vector<Tensor> shiftAndScale =
            modulation(weights.in("adaLN_modulation.1"), inputs.at("condition"), pass);
        const Tensor normed = layerNorm(video.to(at::kFloat), shiftAndScale[1] + 1, shiftAndScale[0], kNormEpsilon);
        return {{"prediction", Linear(weights.in("linear"), pass)(normed)}};
    };
    return unit;
}

}  // namespace

void Embedder::declare(Unit& unit, std::int64_t width, std::int64_t inputWidth) const {
    declareLinear(unit.weights, {m_first, {width, inputWidth}, kFullPrecision});
    declareLinear(unit.weights, {m_second, {width, width}, kFullPrecision});
}

Tensor Embedder::operator()(const Weights& weights, const Tensor& input, const Pass& pass) const {
    const Tensor hidden = Linear(weights.in(m_first), pass)(input.dim() == 1 ? sinusoids(input, kSinusoids) : input);
    return Linear(weights.in(m_second), pass)(at::silu(hidden));
}

Tensor toCondition(const Tensor& sum_BD, at::ScalarType type) {
    return at::silu(sum_BD).to(type).unsqueeze(1);
}

std::vector<Tensor> modulation(const Weights& layer, const Tensor& condition, const Pass& pass) {
    return Linear(layer, pass)(condition).to(at::kFloat).split(condition.size(2), 2);
}

Network dit(const DitConfig& config) {
    Network network{embedding(config), tokenRefiner(config)};
    for (std::int64_t index = 0; index < config.doubleBlocks; ++index) network.push_back(doubleBlock(config, index));
    for (std::int64_t index = 0; index < config.singleBlocks; ++index) network.push_back(singleBlock(config, index));
    network.push_back(head(config));
    return network;
}

}  // namespace danlu::hunyuan
