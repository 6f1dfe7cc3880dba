// The picture and the caption are each filled to a multiple of 32 tokens with a learnt vector, which is attended to.
// Here the picture's fill goes with the caption, so that a sequence split deals out the picture as the loss does.

#include "models/families/zimage/dit.h"

#include "models/diffusion/stills.h"
#include "models/discovery/config_reader.h"
#include "nn/attention/joint_attention.h"
#include "nn/autograd.h"
#include "nn/norms.h"
#include "nn/positions.h"
#include "nn/sequence.h"
#include "nn/swiglu.h"

namespace danlu::zimage {
namespace {

constexpr std::int64_t kFillMultiple = 32;
constexpr std::int64_t kTimeWaves = 256;
constexpr std::int64_t kTimeHiddenWidth = 1024;
constexpr double kHeadNormEpsilon = 1e-5;
constexpr double kFinalEpsilon = 1e-6;
constexpr const char* kPatchEmbedder = "all_x_embedder.2-1";
constexpr const char* kFinalLayer = "all_final_layer.2-1";

std::int64_t filled(std::int64_t tokens) {
    return (tokens + kFillMultiple - 1) / kFillMultiple * kFillMultiple;
}

std::int64_t pictureTokens(const TensorMap& inputs) {
    return inputs.at("rotary").size(1);
}

std::int64_t fillTokens(const TensorMap& inputs) {
    return inputs.at("fill_rotary").size(1);
}

/// Each caption's tokens with its fill, and `more`.
Shape filledLengths(const TensorMap& inputs, std::int64_t more) {
    Shape lengths;
    for (const std::int64_t length : lengthsIn(inputs.at("text_lengths"))) lengths.push_back(filled(length) + more);
    return lengths;
}

/// The modulation is a scale before and a gate after each branch, so it joins the gains of their four norms. They are
/// computed together, in half the launches.
std::vector<Tensor> modulatedGains(const std::vector<Tensor>& gains, const Tensor& modulation_B1M) {
    const Tensor stacked = at::stack(gains);
    const auto ofRole = [](const Tensor& x_B14D, int role) { return x_B14D.slice(2, role, {}, 2); };
    const Tensor all = differentiable({modulation_B1M, stacked}, [&]() -> Derivation {
        const Tensor factors =
            modulation_B1M.to(at::kFloat, /*non_blocking=*/false, /*copy=*/true).unflatten(2, {4, -1});
        ofRole(factors, 0).add_(1);
        ofRole(factors, 1).tanh_();
        const auto backward = [=, type = modulation_B1M.scalar_type()](const Tensor& gradient) -> std::vector<Tensor> {
            const Tensor ofFactors = gradient * stacked;
            Tensor ofGates = ofRole(ofFactors, 1);
            at::tanh_backward_out(ofGates, ofGates, ofRole(factors, 1));
            return {ofFactors.flatten(2).to(type),
                    stacked.requires_grad() ? (gradient * factors).sum_to_size(stacked.sizes()) : Tensor()};
        };
        return {factors * stacked, backward};
    });
    return all.unbind(2);
}

/// Which tokens a block works on.
enum class Stream : std::uint8_t { Picture, Caption, Both };

struct Block {
    DitConfig config;
    std::string name;
    Stream stream = Stream::Both;

    [[nodiscard]] const char* activation() const { return stream == Stream::Caption ? "text" : "x"; }
    [[nodiscard]] const char* turns() const { return stream == Stream::Caption ? "text_rotary" : "turns"; }

    [[nodiscard]] Tensor mix(const Tensor& query, const Tensor& key, const Tensor& value, const TensorMap& inputs,
                             Pass& pass) const {
        if (stream == Stream::Caption) return attendWithin(query, key, value, filledLengths(inputs, 0), pass);
        const std::int64_t fill = fillTokens(inputs);
        const Shape lengths = stream == Stream::Both ? filledLengths(inputs, fill) : Shape(query.size(0), fill);
        return attendJointly(query, key, value, pictureTokens(inputs), lengths, pass);
    }

    TensorMap operator()(const Weights& all, const TensorMap& inputs, Pass& pass) const {
        const Weights weights = all.in(name);
        const auto layer = [&](const char* module) { return Linear(weights.in(module), pass); };
        std::vector gains{weights["attention_norm1.weight"], weights["attention_norm2.weight"],
                          weights["ffn_norm1.weight"], weights["ffn_norm2.weight"]};
        if (stream != Stream::Caption) gains = modulatedGains(gains, layer("adaLN_modulation.0")(inputs.at("time")));
        Branch first = branchWithRmsNorm(inputs.at(activation()), gains[0], config.epsilon);
        std::vector<Tensor> heads = LinearGroup({layer("attention.to_q"), layer("attention.to_k"),
                                                 layer("attention.to_v")})(std::exchange(first.normed, {}));
        for (Tensor& part : heads) part = part.unflatten(2, {config.heads, -1});
        const Tensor& table = inputs.at(turns());
        const Tensor query = rmsNormOfHeads(heads[0], weights["attention.norm_q.weight"], kHeadNormEpsilon, table);
        const Tensor key = rmsNormOfHeads(heads[1], weights["attention.norm_k.weight"], kHeadNormEpsilon, table);
        const Tensor mixed = mix(query, key, heads[2], inputs, pass).flatten(2);
        const Tensor x = addRmsNorm(first.stream, layer("attention.to_out.0")(mixed), gains[1], config.epsilon);
        Branch second = branchWithRmsNorm(x, gains[2], config.epsilon);
        const Tensor wide =
            swiGlu(std::exchange(second.normed, {}), layer("feed_forward.w1"), layer("feed_forward.w3"));
        return {{activation(), addRmsNorm(second.stream, layer("feed_forward.w2").once(wide, pass), gains[3],
                                          config.epsilon, pass.phase != Pass::Phase::Recomputing)}};
    }

    [[nodiscard]] Unit unit() const {
        Unit result{.name = name,
                    .reads = {activation(), turns(), "text_lengths"},
                    .run = *this,
                    .isBlock = true,
                    .isRoutable = stream == Stream::Both};
        const auto matrix = [&](const char* module, std::int64_t outputs, std::int64_t inputs) {
            result.weights.push_back({.name = name + module + ".weight",
                                      .shape = {outputs, inputs},
                                      .adaptable = stream == Stream::Both,
                                      .linear = true});
        };
        const auto gain = [&](const char* module, std::int64_t width) {
            result.weights.push_back({.name = name + module + ".weight", .shape = {width}, .fullPrecision = true});
        };
        for (const char* module : {".attention.to_q", ".attention.to_k", ".attention.to_v", ".attention.to_out.0"})
            matrix(module, config.width, config.width);
        for (const char* module : {".feed_forward.w1", ".feed_forward.w3"})
            matrix(module, config.hiddenWidth(), config.width);
        matrix(".feed_forward.w2", config.width, config.hiddenWidth());
        for (const char* module : {".attention.norm_q", ".attention.norm_k"}) gain(module, config.width / config.heads);
        for (const char* module : {".attention_norm1", ".attention_norm2", ".ffn_norm1", ".ffn_norm2"})
            gain(module, config.width);
        if (stream == Stream::Caption) return result;
        result.reads.insert(result.reads.end(), {"time", "rotary", "fill_rotary"});
        declareLinear(result.weights, {.name = name + ".adaLN_modulation.0",
                                       .shape = {4 * config.width, config.timeWidth()},
                                       .adaptable = stream == Stream::Both});
        return result;
    }
};

Unit pictureEmbedding(const DitConfig& config) {
    Unit unit{.name = "embedding", .reads = {"patches", "timestep", "rotary", "fill_rotary"}};
    declareLinear(unit.weights, {kPatchEmbedder, {config.width, config.channels * kStillPatch * kStillPatch}});
    unit.weights.push_back({"x_pad_token", {1, config.width}});
    declareLinear(unit.weights,
                  {.name = "t_embedder.mlp.0", .shape = {kTimeHiddenWidth, kTimeWaves}, .fullPrecision = true});
    declareLinear(unit.weights,
                  {.name = "t_embedder.mlp.2", .shape = {config.timeWidth(), kTimeHiddenWidth}, .fullPrecision = true});
    unit.run = [](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const auto layer = [&](const char* module) { return Linear(weights.in(module), pass); };
        const Tensor x = layer(kPatchEmbedder)(tokenShare(inputs.at("patches"), pass));
        const Tensor fill = weights["x_pad_token"].expand({x.size(0), fillTokens(inputs), -1});
        // Its time runs from noise to picture.
        const Tensor waves = sinusoids(1000 - inputs.at("timestep"), kTimeWaves).unsqueeze(1);
        return {
            {"x", at::cat({x, tokenShare(fill, pass)}, 1)},
            {"turns", at::cat({tokenShare(inputs.at("rotary"), pass), tokenShare(inputs.at("fill_rotary"), pass)}, 1)},
            {"time", layer("t_embedder.mlp.2")(at::silu(layer("t_embedder.mlp.0")(waves))).to(x.scalar_type())}};
    };
    return unit;
}

Unit captionEmbedding(const DitConfig& config) {
    Unit unit{.name = "cap_embedder",
              .weights = {{.name = "cap_embedder.0.weight", .shape = {config.textWidth}, .fullPrecision = true},
                          {"cap_pad_token", {1, config.width}}},
              .reads = {"text", "is_word"}};
    declareLinear(unit.weights, {"cap_embedder.1", {config.width, config.textWidth}});
    unit.run = [epsilon = config.epsilon](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Tensor normed = rmsNorm(inputs.at("text").squeeze(2), weights["cap_embedder.0.weight"], epsilon);
        const Tensor words = Linear(weights.in("cap_embedder.1"), pass)(normed);
        return {{"text", at::where(inputs.at("is_word"), words, weights["cap_pad_token"])}};
    };
    return unit;
}

Unit joining() {
    const auto run = [](const Weights& /*weights*/, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const std::int64_t share = shareLength(pictureTokens(inputs), pass);
        const Tensor& x = inputs.at("x");
        const Tensor fill =
            fillTokens(inputs) == 0 ? x.slice(1, share) : allTokens(x.slice(1, share), fillTokens(inputs), pass);
        const Tensor turns = at::cat({inputs.at("fill_rotary"), inputs.at("text_rotary")}, 1);
        return {{"x", at::cat({x.narrow(1, 0, share), tokenShare(at::cat({fill, inputs.at("text")}, 1), pass)}, 1)},
                {"turns", at::cat({tokenShare(inputs.at("rotary"), pass), tokenShare(turns, pass)}, 1)}};
    };
    return {.name = "joining", .reads = {"x", "text", "rotary", "fill_rotary", "text_rotary"}, .run = run};
}

Unit head(const DitConfig& config) {
    Unit unit{.name = "head", .reads = {"x", "time", "rotary"}};
    const std::string module = kFinalLayer;
    declareLinear(unit.weights, {module + ".adaLN_modulation.1", {config.width, config.timeWidth()}});
    declareLinear(unit.weights, {.name = module + ".linear",
                                 .shape = {config.channels * kStillPatch * kStillPatch, config.width},
                                 .fullPrecision = true});
    unit.run = [](const Weights& all, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Weights weights = all.in(kFinalLayer);
        const Tensor x = inputs.at("x").narrow(1, 0, shareLength(pictureTokens(inputs), pass)).to(at::kFloat);
        const Tensor gain =
            Linear(weights.in("adaLN_modulation.1"), pass)(at::silu(inputs.at("time"))).to(at::kFloat) + 1;
        return {{"prediction",
                 -Linear(weights.in("linear"), pass)(layerNorm(x, gain, at::zeros_like(gain), kFinalEpsilon))}};
    };
    return unit;
}

/// The caption counts from 1 on the first axis, the picture follows its fill, and the picture's own fill stays at 0.
TensorMap positionInputs(const DitConfig& config, at::IntArrayRef latentShape, const TensorMap& captions,
                         at::Device device) {
    const std::int64_t length = captions.at("text").size(1);
    std::vector<Tensor> pictures;
    for (const std::int64_t tokens : filledLengths(captions, 1))
        pictures.push_back(patchPositions(latentShape, tokens));
    const std::int64_t samples = std::ssize(pictures);
    const std::int64_t tokens = pictures.front().size(0);
    const Tensor words = at::zeros({samples, length, 3}, at::kLong);
    words.select(2, 0).copy_(at::arange(1, length + 1));
    const auto tableAt = [&](const Tensor& positions) {
        return rotaryTableAt(upload(positions, device), config.rotaryWidths, config.rotaryBase);
    };
    const Tensor isWord = at::arange(length).lt(captions.at("text_lengths").unsqueeze(1)).unsqueeze(2);
    return {{"rotary", tableAt(at::stack(pictures))},
            {"fill_rotary", tableAt(at::zeros({samples, filled(tokens) - tokens, 3}, at::kLong))},
            {"text_rotary", tableAt(words)},
            {"is_word", upload(isWord, device)}};
}

}  // namespace

DitConfig DitConfig::parse(const Json& config) {
    constexpr std::int64_t kMostBlocks = 128;
    const ConfigReader reader(config, "Z-Image");
    reader.expect("all_patch_size", Json::array({kStillPatch}));
    reader.expect("all_f_patch_size", Json::array({1}));
    reader.expect("qk_norm", true);
    reader.expect("t_scale", 1000);
    DitConfig parsed{.channels = reader.size("in_channels", 16),
                     .width = reader.size("dim", 3840),
                     .heads = reader.size("n_heads", 30),
                     .blocks = reader.size("n_layers", 30, kMostBlocks),
                     .refiners = reader.size("n_refiner_layers", 2, kMostBlocks),
                     .textWidth = reader.size("cap_feat_dim", 2560),
                     .epsilon = reader.positive("norm_eps", 1e-5),
                     .rotaryBase = reader.positive("rope_theta", 256),
                     .rotaryWidths = reader.sizes("axes_dims", {32, 48, 48})};
    reader.check("axes_dims", splitsHead(parsed.rotaryWidths, 3, parsed.width / parsed.heads));
    reader.check("n_heads", parsed.width % parsed.heads == 0);
    return parsed;
}

Network dit(const DitConfig& config) {
    Network network;
    const auto addBlocks = [&](const char* list, std::int64_t count, Stream stream) {
        for (std::int64_t i = 0; i < count; ++i)
            network.push_back(Block{config, c10::str(list, ".", i), stream}.unit());
    };
    network.push_back(pictureEmbedding(config));
    addBlocks("noise_refiner", config.refiners, Stream::Picture);
    network.push_back(captionEmbedding(config));
    addBlocks("context_refiner", config.refiners, Stream::Caption);
    network.push_back(joining());
    addBlocks("layers", config.blocks, Stream::Both);
    network.push_back(head(config));
    return network;
}

FlowLayout flowLayout(const DitConfig& config) {
    FlowLayout layout = stillLayout(PatchOrder::ChannelsLast);
    layout.inputs = [config, toPatches = layout.toPatches](const Tensor& latents, const Tensor& timesteps,
                                                           const FlowConditions& conditions,
                                                           const Placement& placement) {
        TensorMap inputs = paddedCaptions(conditions.texts, kFillMultiple, placement);
        inputs.merge(positionInputs(config, latents.sizes(), inputs, placement.device));
        inputs["patches"] = toPatches(upload(latents, placement.device).to(placement.type));
        inputs["timestep"] = upload(timesteps, placement.device);
        return inputs;
    };
    return layout;
}

}  // namespace danlu::zimage
