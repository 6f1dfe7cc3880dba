#include "models/shared/vision/qwen3_vl_tower.h"

#include <algorithm>
#include <cmath>

#include "models/discovery/config_reader.h"
#include "models/shared/vision/patches.h"
#include "nn/attention/attention.h"
#include "nn/linear.h"
#include "nn/norms.h"

// The makers order patches by the squares in which they are merged. Attention does not depend on the order, so here
// they stay row by row until then.

namespace danlu {
namespace {

Tensor towerNorm(const Tensor& x, const Weights& norm) {
    return layerNorm(x, norm["weight"], norm["bias"], 1e-6);
}

/// Half of a head's pairs of channels turn with the row, and the others with the column.
Tensor gridRopeTable(std::int64_t rows, std::int64_t columns, std::int64_t headWidth, at::Device device) {
    const at::TensorOptions options = at::dtype(at::kDouble).device(device);
    const Tensor rates =
        at::arange(headWidth / 4, options).mul_(-4 * std::log(10000.0) / static_cast<double>(headWidth)).exp_();
    const Tensor down = (at::arange(rows, options).view({-1, 1, 1}) * rates).expand({-1, columns, -1});
    const Tensor across = (at::arange(columns, options).view({1, -1, 1}) * rates).expand({rows, -1, -1});
    const Tensor angles = at::cat({down, across}, 2).view({rows * columns, 1, -1});
    return at::stack({angles.cos(), angles.sin()}).to(at::kFloat);
}

Unit towerEmbedding(const QwenTowerConfig& config) {
    Unit unit{.name = "model.visual.patch_embed.proj", .reads = {"pixels"}};
    const std::string table = "model.visual.pos_embed.weight";
    declareLinear(unit.weights, {unit.name, {config.width, 3, config.framesInPatch, config.patch, config.patch}});
    unit.weights.push_back(
        {.name = table, .shape = {config.tableSide * config.tableSide, config.width}, .fullPrecision = true});
    unit.run = [config, table, module = unit.name](const Weights& weights, const TensorMap& inputs,
                                                   Pass& /*pass*/) -> TensorMap {
        const Tensor& pixels = inputs.at("pixels");
        const std::int64_t rows = pixels.size(2) / config.patch;
        const std::int64_t columns = pixels.size(3) / config.patch;
        const Tensor learnt = weights[table].t().reshape({1, -1, config.tableSide, config.tableSide});
        const Tensor positions = at::upsample_bilinear2d(learnt, {rows, columns}, /*align_corners=*/true);
        return {{"patches", embedPatches(pixels, weights.in(module)).add_(positions.flatten(2).transpose(1, 2))},
                {kRopeTable, gridRopeTable(rows, columns, config.width / config.heads, pixels.device())}};
    };
    return unit;
}

Unit towerBlock(const QwenTowerConfig& config, std::int64_t index) {
    Unit unit{
        .name = "model.visual.blocks." + std::to_string(index), .reads = {"patches", kRopeTable}, .isBlock = true};
    for (const char* name : {".norm1", ".norm2"})
        declareLinear(unit.weights, {.name = unit.name + name, .shape = {config.width}, .fullPrecision = true});
    declareLinear(unit.weights, {unit.name + ".attn.qkv", {3 * config.width, config.width}});
    declareLinear(unit.weights, {unit.name + ".attn.proj", {config.width, config.width}});
    declareLinear(unit.weights, {unit.name + ".mlp.linear_fc1", {config.feedForwardWidth, config.width}});
    declareLinear(unit.weights, {unit.name + ".mlp.linear_fc2", {config.width, config.feedForwardWidth}});
    unit.run = [heads = config.heads, module = unit.name](const Weights& all, const TensorMap& inputs,
                                                          Pass& pass) -> TensorMap {
        const Weights weights = all.in(module);
        const auto linear = [&](const char* name, const Tensor& input) {
            return Linear(weights.in(name), pass)(input);
        };
        Tensor x = inputs.at("patches");
        const std::vector<Tensor> parts =
            linear("attn.qkv", towerNorm(x, weights.in("norm1"))).unflatten(2, {3, heads, -1}).unbind(2);
        const Tensor& table = inputs.at(kRopeTable);
        const Tensor mixed = attend(rotateHalves(parts[0], table), rotateHalves(parts[1], table), parts[2], {}, pass);
        x = x + linear("attn.proj", mixed.flatten(2));
        const Tensor wide = linear("mlp.linear_fc1", towerNorm(x, weights.in("norm2")));
        return {{"patches", x + linear("mlp.linear_fc2", at::gelu(wide, "tanh"))}};
    };
    return unit;
}

/// The last merger norms each patch, and DeepStack's norm each merged square.
Unit towerMerger(const QwenTowerConfig& config, const std::string& module, const std::string& output, bool isDeep) {
    const std::int64_t merged = config.width * config.merge * config.merge;
    Unit unit{.name = module, .reads = {"patches", "pixels"}};
    declareLinear(unit.weights,
                  {.name = module + ".norm", .shape = {isDeep ? merged : config.width}, .fullPrecision = true});
    declareLinear(unit.weights, {module + ".linear_fc1", {merged, merged}});
    declareLinear(unit.weights, {module + ".linear_fc2", {config.outputWidth, merged}});
    unit.run = [=](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in(module);
        const Tensor& patches = inputs.at("patches");
        Tensor x = mergePatches(isDeep ? patches : towerNorm(patches, weights.in("norm")),
                                inputs.at("pixels").size(3) / config.patch, config.merge);
        if (isDeep) x = towerNorm(x.unsqueeze(0), weights.in("norm")).squeeze(0);
        x = at::gelu(Linear(weights.in("linear_fc1"), pass)(x));
        return {{output, Linear(weights.in("linear_fc2"), pass)(x)}};
    };
    return unit;
}

}  // namespace

QwenTowerConfig QwenTowerConfig::parse(const Json& config, const LlamaConfig& decoder) {
    const ConfigReader reader = ConfigReader(config, kQwen3Vl.title).section("vision_config");
    const std::int64_t positions = reader.size("num_position_embeddings", 2304);
    QwenTowerConfig parsed{.width = reader.size("hidden_size", 1152),
                           .layers = reader.size("depth", 27, 256),
                           .heads = reader.size("num_heads", 16),
                           .feedForwardWidth = reader.size("intermediate_size", 4304),
                           .patch = reader.size("patch_size", 16, 64),
                           .framesInPatch = reader.size("temporal_patch_size", 2, 4),
                           .merge = reader.size("spatial_merge_size", 2, 4),
                           .tableSide = std::lround(std::sqrt(positions)),
                           .outputWidth = decoder.width};
    for (const double layer : reader.numbers("deepstack_visual_indexes", {8, 16, 24})) {
        reader.check("deepstack_visual_indexes", layer >= 0 && layer < static_cast<double>(parsed.layers));
        parsed.deepLayers.push_back(static_cast<std::int64_t>(layer));
    }
    reader.expect("hidden_act", "gelu_pytorch_tanh");
    reader.check("deepstack_visual_indexes", std::ssize(parsed.deepLayers) <= decoder.layers);
    reader.check("num_heads", parsed.width % (4 * parsed.heads) == 0);
    return parsed;
}

std::pair<std::int64_t, std::int64_t> QwenTowerConfig::featureGrid(int pixelRows, int pixelColumns, double views,
                                                                   const FeatureBudget& budget) const {
    const auto side = static_cast<double>(patch * merge);
    const double rows = pixelRows / side;
    const double columns = pixelColumns / side;
    const double rounded = std::nearbyint(views) * std::nearbyint(rows) * std::nearbyint(columns);
    const auto fitted = [&](double count) {
        const double exact = views * rows * columns;
        if (rounded > budget.most) return std::max(1.0, std::floor(count / std::sqrt(exact / budget.most)));
        if (rounded < budget.fewest) return std::ceil(count * std::sqrt(budget.fewest / exact));
        return std::nearbyint(count);
    };
    return {static_cast<std::int64_t>(fitted(rows)), static_cast<std::int64_t>(fitted(columns))};
}

std::vector<std::int64_t> qwenRotaryAxes(const Json& text, std::int64_t pairs) {
    const ConfigReader whole(text, kQwen3Vl.title);
    const ConfigReader reader = whole.section(text.contains("rope_parameters") ? "rope_parameters" : "rope_scaling");
    const std::vector<std::int64_t> sections = reader.sizes("mrope_section", {24, 20, 20});
    reader.check("mrope_section", sections.size() == 3);
    std::vector<std::int64_t> axes(pairs);
    for (std::int64_t pair = 0; pair < pairs; ++pair) axes[pair] = pair / 3 < sections[pair % 3] ? pair % 3 : 0;
    return axes;
}

Network qwenTower(const QwenTowerConfig& config) {
    Network tower{towerEmbedding(config)};
    Unit result{.name = "result", .reads = {"features"}};
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
        tower.push_back(towerBlock(config, layer));
        for (std::size_t deep = 0; deep < config.deepLayers.size(); ++deep) {
            if (config.deepLayers[deep] != layer) continue;
            const std::string number = std::to_string(deep);
            result.reads.push_back("deep." + number);
            tower.push_back(
                towerMerger(config, "model.visual.deepstack_merger_list." + number, "deep." + number, true));
        }
    }
    tower.push_back(towerMerger(config, "model.visual.merger", "features", false));
    result.run = [names = result.reads](const Weights& /*weights*/, const TensorMap& inputs, Pass& /*pass*/) {
        TensorMap outputs;
        for (const std::string& name : names) outputs[name] = inputs.at(name);
        return outputs;
    };
    tower.push_back(std::move(result));
    return tower;
}

}  // namespace danlu
