#include "models/families/cosyvoice/flow/flow_parts.h"
#include "nn/attention/attention.h"
#include "nn/dropout.h"
#include "nn/linear.h"
#include "nn/norms.h"
#include "nn/positions.h"

namespace danlu::cosyvoice {
namespace {

constexpr const char* kFrameRope = "frame_rope";
constexpr std::int64_t kPositionKernel = 31;
constexpr double kDitEpsilon = 1e-6;

std::string inDit(const std::string& module) {
    return kEstimator + module;
}

Tensor modulatedNorm(const Tensor& x, const Tensor& scale, const Tensor& shift) {
    return layerNorm(x, 1 + scale.to(at::kFloat), shift.to(at::kFloat), kDitEpsilon);
}

/// The makers rotate before they split the heads, so only the first head learns of positions.
Tensor withFirstHeadRotated(const Tensor& x_BNHD, const Tensor& table) {
    return at::cat({rotate(x_BNHD.narrow(2, 0, 1), table), x_BNHD.slice(2, 1)}, 2);
}

Unit ditEntry(const FlowConfig& config) {
    const auto run = [](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const auto layer = [&](const char* name) { return Linear(all.in(inDit(name)), pass); };
        const Tensor& encoded = inputs.at(kEncodedTokens);
        const Tensor speaker = Linear(all.in("spk_embed_affine_layer"), pass)(inputs.at("speaker"));
        const Tensor conditions = at::cat({inputs.at("known"), encoded, speaker.expand_as(encoded)}, 2);
        const Tensor x =
            layer("input_embed.proj")(at::cat({inputs.at("noisy"), conditions * inputs.at("conditioned")}, 2));
        Tensor position = x;
        for (const char* name : {"input_embed.conv_pos_embed.conv1.0", "input_embed.conv_pos_embed.conv2.0"})
            position = at::mish(convolveFrames(all.in(inDit(name)), position, kPositionKernel - 1, 0));

        const Tensor wide = at::silu(layer("time_embed.time_mlp.0")(inputs.at("time_waves")));
        const Tensor& rates = all[inDit("rotary_embed.inv_freq")];
        const Tensor angles = at::arange(x.size(1), rates.options()).view({1, -1, 1, 1}) * rates;
        // Every modulation begins with the same activation of the time.
        return {{"hidden", x + position},
                {"time", at::silu(layer("time_embed.time_mlp.2")(wide)).to(x.scalar_type())},
                {kFrameRope, at::stack({angles.cos(), angles.sin()}, 4)}};
    };
    Unit unit{.name = inDit("input_embed"),
              .reads = {kEncodedTokens, "speaker", "known", "conditioned", "noisy", "time_waves"},
              .run = run};
    const std::int64_t width = config.dit->width;
    declareLinear(unit.weights, {"spk_embed_affine_layer", {config.mel.bins, config.speakerWidth}});
    declareLinear(unit.weights, {inDit("input_embed.proj"), {width, kEstimatorInputs * config.mel.bins}});
    for (const char* name : {"input_embed.conv_pos_embed.conv1.0", "input_embed.conv_pos_embed.conv2.0"})
        declareLinear(unit.weights, {inDit(name), {width, width / kPositionGroups, kPositionKernel}});
    declareLinear(unit.weights,
                  {.name = inDit("time_embed.time_mlp.0"), .shape = {width, kDitTimeWaves}, .fullPrecision = true});
    declareLinear(unit.weights,
                  {.name = inDit("time_embed.time_mlp.2"), .shape = {width, width}, .fullPrecision = true});
    // The makers' files hold this buffer, and their strict loading wants it back.
    unit.weights.push_back({.name = inDit("rotary_embed.inv_freq"),
                            .shape = {config.dit->headWidth / 2},
                            .fullPrecision = true,
                            .constant = true});
    return unit;
}

Unit ditBlock(const FlowDitConfig& config, std::int64_t index) {
    const std::string name = inDit("transformer_blocks." + std::to_string(index));
    const auto run = [config, name](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const auto layer = [&](const char* module) { return Linear(all.in(name).in(module), pass); };
        const Dropout drop(inputs, name);
        // Shift, scale and gate, for the attention and then for the feed-forward.
        const std::vector<Tensor> modulation = layer("attn_norm.linear")(inputs.at("time")).chunk(6, 2);
        Tensor x = inputs.at("hidden");
        const Tensor normed = modulatedNorm(x, modulation[1], modulation[0]);
        const auto heads = [&](const char* module) { return layer(module)(normed).unflatten(2, {config.heads, -1}); };
        const Tensor& table = inputs.at(kFrameRope);
        const Tensor mixed =
            attend(withFirstHeadRotated(heads("attn.to_q"), table), withFirstHeadRotated(heads("attn.to_k"), table),
                   heads("attn.to_v"), inputs.at(attentionBiasName(0)), pass);
        x = x + modulation[2] * drop(layer("attn.to_out.0")(mixed.flatten(2)), config.dropout, "attention");
        const Tensor wide = at::gelu(layer("ff.ff.0.0")(modulatedNorm(x, modulation[4], modulation[3])), "tanh");
        return {{"hidden", x + modulation[5] * layer("ff.ff.2")(drop(wide, config.dropout, "wide"))}};
    };
    Unit unit{.name = name,
              .reads = {"hidden", "time", kFrameRope, attentionBiasName(0)},
              .run = run,
              .isBlock = true,
              .mayRead = {kDropoutKeys}};
    declareLinear(unit.weights, {name + ".attn_norm.linear", {6 * config.width, config.width}});
    const auto linear = [&](const char* module, std::int64_t outputs, std::int64_t inputs) {
        declareLinear(unit.weights, {.name = name + module, .shape = {outputs, inputs}, .adaptable = true});
    };
    const std::int64_t inner = config.heads * config.headWidth;
    for (const char* module : {".attn.to_q", ".attn.to_k", ".attn.to_v"}) linear(module, inner, config.width);
    linear(".attn.to_out.0", config.width, inner);
    linear(".ff.ff.0.0", config.feedForwardWidth, config.width);
    linear(".ff.ff.2", config.width, config.feedForwardWidth);
    return unit;
}

Unit ditExit(const FlowConfig& config) {
    const auto run = [](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        // Here the scale comes first.
        const auto modulation = Linear(all.in(inDit("norm_out.linear")), pass)(inputs.at("time")).chunk(2, 2);
        const Tensor x = modulatedNorm(inputs.at("hidden"), modulation[0], modulation[1]);
        return {{"velocity", Linear(all.in(inDit("proj_out")), pass)(x).to(at::kFloat)}};
    };
    Unit unit{.name = inDit("proj_out"), .reads = {"hidden", "time"}, .run = run};
    const std::int64_t width = config.dit->width;
    declareLinear(unit.weights, {inDit("norm_out.linear"), {2 * width, width}});
    declareLinear(unit.weights, {unit.name, {config.mel.bins, width}});
    return unit;
}

}  // namespace

Network flowDit(const FlowConfig& config) {
    Network network{ditEntry(config)};
    for (std::int64_t index = 0; index < config.dit->blocks; ++index) network.push_back(ditBlock(*config.dit, index));
    network.push_back(ditExit(config));
    return network;
}

Workload ditWorkload(const FlowDitConfig& config, double frames) {
    const std::int64_t inner = config.heads * config.headWidth;
    const std::int64_t matrices = config.blocks * config.width * (4 * inner + 2 * config.feedForwardWidth);
    Workload work;
    work.linear = 2 * frames * static_cast<double>(matrices);
    work.attention = 4 * frames * frames * static_cast<double>(config.blocks * inner);
    return work;
}

}  // namespace danlu::cosyvoice
