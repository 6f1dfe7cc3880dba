// The picture's tokens come first here, and the caption's last. Attention does not mind, since RoPE holds the places.

#include "models/families/krea2/dit.h"

#include "models/diffusion/stills.h"
#include "models/discovery/config_reader.h"
#include "nn/attention/attention.h"
#include "nn/attention/joint_attention.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/residual.h"
#include "nn/sequence.h"
#include "nn/swiglu.h"

namespace danlu::krea2 {
namespace {

constexpr std::int64_t kModulations = 6;

using Attend = std::function<Tensor(const Tensor& query, const Tensor& key, const Tensor& value)>;

/// Every norm stores its gain less 1.
Tensor gainOf(const Weights& weights, const std::string& norm) {
    return weights[norm + ".scale"] + 1;
}

void declareGain(Unit& unit, const std::string& norm, std::int64_t width) {
    unit.weights.push_back({.name = norm + ".scale", .shape = {width}, .fullPrecision = true});
}

Branch modulated(const Tensor& x, const Tensor& gain, const Tensor& scale, const Tensor& shift, double epsilon) {
    return branchWithRmsNorm(x, at::addcmul(gain, gain, scale), epsilon, shift);
}

Unit blockWithWeights(const std::string& name, const BlockSize& size, bool adaptable) {
    Unit unit{.name = name, .isBlock = true};
    const auto matrix = [&](const char* module, std::int64_t outputs, std::int64_t inputs) {
        unit.weights.push_back(
            {.name = name + module + ".weight", .shape = {outputs, inputs}, .adaptable = adaptable, .linear = true});
    };
    matrix(".attn.wq", size.width, size.width);
    for (const char* module : {".attn.wk", ".attn.wv"}) matrix(module, size.keyHeads * size.headWidth(), size.width);
    for (const char* module : {".attn.gate", ".attn.wo"}) matrix(module, size.width, size.width);
    for (const char* module : {".mlp.gate", ".mlp.up"}) matrix(module, size.hiddenWidth, size.width);
    matrix(".mlp.down", size.width, size.hiddenWidth);
    for (const char* norm : {".attn.qknorm.qnorm", ".attn.qknorm.knorm"})
        declareGain(unit, name + norm, size.headWidth());
    for (const char* norm : {".prenorm", ".postnorm"}) declareGain(unit, name + norm, size.width);
    return unit;
}

/// `turns` is undefined where there are no positions.
Tensor gatedAttention(const Weights& weights, const BlockSize& size, const Tensor& x_BND, const Tensor& turns,
                      double epsilon, const Attend& mix, const Pass& pass) {
    const auto layer = [&](const char* module) { return Linear(weights.in(module), pass); };
    const std::vector<Tensor> parts = LinearGroup({layer("wq"), layer("wk"), layer("wv"), layer("gate")})(x_BND);
    const auto heads = [&](std::size_t part) { return parts[part].unflatten(2, {-1, size.headWidth()}); };
    const Tensor query = rmsNormOfHeads(heads(0), gainOf(weights, "qknorm.qnorm"), epsilon, turns);
    const Tensor key = rmsNormOfHeads(heads(1), gainOf(weights, "qknorm.knorm"), epsilon, turns);
    const Tensor mixed = mix(query, repeatHeads(key, size.heads), repeatHeads(heads(2), size.heads));
    return layer("wo")(sigmoidGated(mixed.flatten(2), parts[3]));
}

Tensor widened(const Weights& weights, const Tensor& x, const Pass& pass) {
    return swiGlu(x, Linear(weights.in("mlp.gate"), pass), Linear(weights.in("mlp.up"), pass));
}

/// Works on "text", which is [B, L, states, width] until the states are merged.
Unit textBlock(const DitConfig& config, const std::string& name, bool isAcrossStates) {
    Unit unit = blockWithWeights(name, config.text, /*adaptable=*/false);
    unit.reads = {"text", "text_lengths"};
    unit.run = [=](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in(name);
        const Attend mix = [&](const Tensor& query, const Tensor& key, const Tensor& value) {
            if (isAcrossStates) return attend(query, key, value, {}, pass);
            return attendWithin(query, key, value, lengthsIn(inputs.at("text_lengths")), pass);
        };
        const Tensor& text = inputs.at("text");
        Tensor x = text.flatten(0, -3);
        x = x + gatedAttention(weights.in("attn"), config.text, rmsNorm(x, gainOf(weights, "prenorm"), config.epsilon),
                               {}, config.epsilon, mix, pass);
        const Tensor wide = widened(weights, rmsNorm(x, gainOf(weights, "postnorm"), config.epsilon), pass);
        return {{"text", Linear(weights.in("mlp.down"), pass).addToResidual(x, wide, pass).view(text.sizes())}};
    };
    return unit;
}

Unit stateProjector(const DitConfig& config) {
    const auto run = [](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        return {{"text", Linear(weights.in("txtfusion.projector"), pass)(inputs.at("text").mT()).squeeze(3)}};
    };
    return {.name = "txtfusion.projector",
            .weights = {{.name = "txtfusion.projector.weight", .shape = {1, config.textStates}, .linear = true}},
            .reads = {"text"},
            .run = run};
}

Unit timeEmbedding(const DitConfig& config) {
    const std::int64_t width = config.main.width;
    Unit unit{.name = "tmlp", .reads = {"timestep"}};
    declareLinear(unit.weights, {.name = "tmlp.0", .shape = {width, config.timeWaves}, .fullPrecision = true});
    declareLinear(unit.weights, {"tmlp.2", {width, width}});
    declareLinear(unit.weights, {"tproj.1", {kModulations * width, width}});
    unit.run = [waves = config.timeWaves](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const auto layer = [&](const char* module) { return Linear(weights.in(module), pass); };
        const Tensor first = layer("tmlp.0")(sinusoids(inputs.at("timestep"), waves).unsqueeze(1));
        const Tensor time = layer("tmlp.2")(at::gelu(first, "tanh").to(weights["tmlp.2.bias"].scalar_type()));
        return {{"time", time.to(at::kFloat)}, {"modulation", layer("tproj.1")(at::gelu(time, "tanh")).to(at::kFloat)}};
    };
    return unit;
}

Unit tokenEmbedding(const DitConfig& config) {
    const std::int64_t width = config.main.width;
    Unit unit{.name = "embedding", .reads = {"patches", "text", "rotary"}};
    declareLinear(unit.weights, {"first", {width, config.patchWidth}});
    declareGain(unit, "txtmlp.0", config.text.width);
    declareLinear(unit.weights, {"txtmlp.1", {width, config.text.width}});
    declareLinear(unit.weights, {"txtmlp.3", {width, width}});
    unit.run = [epsilon = config.epsilon](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const auto layer = [&](const char* module) { return Linear(weights.in(module), pass); };
        const Tensor normed = rmsNorm(tokenShare(inputs.at("text"), pass), gainOf(weights, "txtmlp.0"), epsilon);
        const Tensor text = layer("txtmlp.3")(at::gelu(layer("txtmlp.1")(normed), "tanh"));
        const Tensor x = at::cat({layer("first")(tokenShare(inputs.at("patches"), pass)), text}, 1);
        return {{"x", x}, {"turns", withUnturnedText(tokenShare(inputs.at("rotary"), pass), x.size(1))}};
    };
    return unit;
}

Unit mainBlock(const DitConfig& config, std::int64_t index) {
    const std::string name = "blocks." + std::to_string(index);
    const std::int64_t width = config.main.width;
    Unit unit = blockWithWeights(name, config.main, /*adaptable=*/true);
    // It has two axes in both forms, so that it lies in the same place in memory and a Turbo twin may have the other.
    unit.weights.push_back(
        {.name = name + ".mod.lin",
         .shape = config.hasFlatModulation ? Shape{1, kModulations * width} : Shape{kModulations, width},
         .fullPrecision = true});
    unit.reads = {"x", "modulation", "turns", "rotary", "text_lengths"};
    unit.isRoutable = true;
    unit.run = [config, name](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in(name);
        // Scale, shift and gate, for attention and then for the feed-forward.
        const std::vector<Tensor> by = (inputs.at("modulation") + weights["mod.lin"].flatten()).chunk(kModulations, 2);
        const Attend mix = [&](const Tensor& query, const Tensor& key, const Tensor& value) {
            return attendJointly(query, key, value, inputs.at("rotary").size(1), lengthsIn(inputs.at("text_lengths")),
                                 pass);
        };
        Branch branch = modulated(inputs.at("x"), gainOf(weights, "prenorm"), by[0], by[1], config.epsilon);
        const Tensor x = addGated(branch.stream,
                                  gatedAttention(weights.in("attn"), config.main, branch.normed, inputs.at("turns"),
                                                 config.epsilon, mix, pass),
                                  by[2]);
        branch = modulated(x, gainOf(weights, "postnorm"), by[3], by[4], config.epsilon);
        const Tensor wide = widened(weights, std::exchange(branch.normed, {}), pass);
        return {{"x", closeWithGatedProduct(branch.stream, wide, by[5], Linear(weights.in("mlp.down"), pass), pass)}};
    };
    return unit;
}

Unit head(const DitConfig& config) {
    const std::int64_t width = config.main.width;
    Unit unit{.name = "last",
              .weights = {{.name = "last.modulation.lin", .shape = {2, width}, .fullPrecision = true}},
              .reads = {"x", "time", "rotary"}};
    declareGain(unit, "last.norm", width);
    declareLinear(unit.weights, {.name = "last.linear", .shape = {config.patchWidth, width}, .fullPrecision = true});
    unit.run = [epsilon = config.epsilon](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in("last");
        const std::vector<Tensor> by = (inputs.at("time") + weights["modulation.lin"]).chunk(2, 1);
        const Tensor x = inputs.at("x").narrow(1, 0, shareLength(inputs.at("rotary").size(1), pass)).to(at::kFloat);
        const Tensor normed = modulated(x, gainOf(weights, "norm"), by[0], by[1], epsilon).normed;
        return {{"prediction", Linear(weights.in("linear"), pass)(normed)}};
    };
    return unit;
}

}  // namespace

DitConfig DitConfig::parse(const Json& config) {
    constexpr std::int64_t kMostBlocks = 128;
    const ConfigReader reader(config, "Krea 2");
    const std::int64_t heads = reader.size("num_attention_heads", 48, 1024);
    DitConfig parsed{.patchWidth = reader.size("in_channels", 64),
                     .main = {heads * reader.size("attention_head_dim", 128, 1024), heads,
                              reader.size("num_key_value_heads", 12), reader.size("intermediate_size", 16384)},
                     .blocks = reader.size("num_layers", 28, kMostBlocks),
                     .timeWaves = reader.size("timestep_embed_dim", 256),
                     .text = {reader.size("text_hidden_dim", 2560), reader.size("text_num_attention_heads", 20),
                              reader.size("text_num_key_value_heads", 20), reader.size("text_intermediate_size", 6912)},
                     .textStates = reader.size("num_text_layers", 12, kMostBlocks),
                     .stateBlocks = reader.size("num_layerwise_text_blocks", 2, kMostBlocks),
                     .captionBlocks = reader.size("num_refiner_text_blocks", 2, kMostBlocks),
                     .epsilon = reader.positive("norm_eps", 1e-5),
                     .rotaryBase = reader.positive("rope_theta", 1000),
                     .rotaryWidths = reader.sizes("axes_dims_rope", {32, 48, 48}),
                     .hasFlatModulation = config.value(kFlatModulation, Json()) == true};
    reader.check("axes_dims_rope", splitsHead(parsed.rotaryWidths, 3, parsed.main.headWidth()));
    reader.check("num_key_value_heads", heads % parsed.main.keyHeads == 0);
    reader.check("text_num_attention_heads",
                 parsed.text.width % parsed.text.heads == 0 && parsed.text.heads % parsed.text.keyHeads == 0);
    reader.check("timestep_embed_dim", parsed.timeWaves % 2 == 0);
    return parsed;
}

Network dit(const DitConfig& config) {
    Network network;
    for (std::int64_t i = 0; i < config.stateBlocks; ++i)
        network.push_back(textBlock(config, c10::str("txtfusion.layerwise_blocks.", i), /*isAcrossStates=*/true));
    network.push_back(stateProjector(config));
    for (std::int64_t i = 0; i < config.captionBlocks; ++i)
        network.push_back(textBlock(config, c10::str("txtfusion.refiner_blocks.", i), /*isAcrossStates=*/false));
    network.push_back(timeEmbedding(config));
    network.push_back(tokenEmbedding(config));
    for (std::int64_t i = 0; i < config.blocks; ++i) network.push_back(mainBlock(config, i));
    network.push_back(head(config));
    return network;
}

FlowLayout flowLayout(const DitConfig& config) {
    FlowLayout layout = stillLayout(PatchOrder::ChannelsFirst);
    layout.inputs = [config, toPatches = layout.toPatches](const Tensor& latents, const Tensor& timesteps,
                                                           const FlowConditions& conditions,
                                                           const Placement& placement) {
        TensorMap inputs = paddedCaptions(conditions.texts, 1, placement);
        const Shape grid{1, latents.size(3) / kStillPatch, latents.size(4) / kStillPatch};
        inputs["rotary"] = rotaryTable(grid, config.rotaryWidths, config.rotaryBase, placement.device);
        inputs["patches"] = toPatches(upload(latents, placement.device).to(placement.type));
        inputs["timestep"] = upload(timesteps, placement.device);
        return inputs;
    };
    return layout;
}

}  // namespace danlu::krea2
