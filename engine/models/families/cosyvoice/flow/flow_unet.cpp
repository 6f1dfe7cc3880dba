#include "models/families/cosyvoice/flow/flow_parts.h"
#include "nn/attention/attention.h"
#include "nn/linear.h"
#include "nn/norms.h"

namespace danlu::cosyvoice {
namespace {

constexpr std::int64_t kUnetWidening = 4;

Tensor frameNorm(const Weights& module, const Tensor& x) {
    return layerNorm(x, module["weight"], module["bias"], 1e-5);
}

/// Three frames wide. A causal model looks only backwards.
Tensor convolveNeighbours(const FlowConfig& config, const Weights& module, const Tensor& x) {
    return config.causal ? convolveFrames(module, x, 2, 0) : convolveFrames(module, x, 1, 1);
}

void declareConvolutionBlock(std::vector<WeightSpec>& weights, const FlowConfig& config, const std::string& module,
                             std::int64_t inputWidth, std::int64_t width) {
    declareLinear(weights, {module + ".block.0", {width, inputWidth, 3}});
    declareNorm(weights, module + (config.causal ? ".block.2" : ".block.1"), width);
}

Tensor convolutionBlock(const FlowConfig& config, const Weights& module, const Tensor& x, const Tensor& mask) {
    const Tensor y = convolveNeighbours(config, module.in("block.0"), x * mask);
    return at::mish(config.causal ? frameNorm(module.in("block.2"), y)
                                  : maskedGroupNorm(module.in("block.1"), y, mask, kUnetGroups));
}

Tensor frameTransformer(const UnetConfig& config, const Weights& module, Tensor x, const Tensor& bias, Pass& pass) {
    const auto layer = [&](const char* name) { return Linear(module.in(name), pass); };
    const Tensor normed = frameNorm(module.in("norm1"), x);
    const auto heads = [&](const char* name) { return layer(name)(normed).unflatten(2, {config.heads, -1}); };
    const Tensor mixed = attend(heads("attn1.to_q"), heads("attn1.to_k"), heads("attn1.to_v"), bias, pass);
    x = x + layer("attn1.to_out.0")(mixed.flatten(2));
    return x + layer("ff.net.2")(at::gelu(layer("ff.net.0.proj")(frameNorm(module.in("norm3"), x))));
}

void declareFrameTransformer(std::vector<WeightSpec>& weights, const UnetConfig& config, const std::string& module,
                             std::int64_t width) {
    const std::int64_t inner = config.heads * config.headWidth;
    for (const char* name : {".attn1.to_q.weight", ".attn1.to_k.weight", ".attn1.to_v.weight"}) {
        weights.push_back({.name = module + name, .shape = {inner, width}, .adaptable = true});
    }
    const auto linear = [&](const char* name, std::int64_t outputs, std::int64_t inputs) {
        declareLinear(weights, {.name = module + name, .shape = {outputs, inputs}, .adaptable = true});
    };
    linear(".attn1.to_out.0", width, inner);
    linear(".ff.net.0.proj", kUnetWidening * width, width);
    linear(".ff.net.2", width, kUnetWidening * width);
    for (const char* name : {".norm1", ".norm3"}) declareNorm(weights, module + name, width);
}

/// A residual block, transformer blocks, and on the way down or up a convolution that may change the level.
struct UnetStage {
    enum class Way : std::uint8_t { Down, Middle, Up };

    FlowConfig config;
    Way way = Way::Middle;
    std::string name;
    std::size_t level = 0;
    std::int64_t inputWidth = 0;
    std::int64_t width = 0;

    [[nodiscard]] std::string skip() const { return "skip." + std::to_string(level); }
    [[nodiscard]] bool halves() const { return way == Way::Down && level + 1 < config.unet.widths.size(); }
    [[nodiscard]] bool doubles() const { return way == Way::Up && level > 0; }

    TensorMap operator()(const Weights& all, const TensorMap& inputs, Pass& pass) const {
        const Weights weights = all.in(name);
        const Tensor& mask = inputs.at(maskName(level));
        Tensor x = inputs.at("hidden");
        if (way == Way::Up) x = at::cat({x, inputs.at(skip())}, 2);
        const Tensor time = Linear(weights.in("0.mlp.1"), pass)(inputs.at("time")).to(x.scalar_type());
        const Tensor timed = convolutionBlock(config, weights.in("0.block1"), x, mask) + time;
        x = convolutionBlock(config, weights.in("0.block2"), timed, mask) + Linear(weights.in("0.res_conv"), pass)(x);
        for (std::int64_t i = 0; i < config.unet.blocksPerStage; ++i) {
            x = frameTransformer(config.unet, weights.in("1." + std::to_string(i)), x,
                                 inputs.at(attentionBiasName(level)), pass);
        }
        if (way == Way::Middle) return {{"hidden", x}};
        TensorMap outputs{{"hidden", resampled(weights.in("2"), x * mask)}};
        if (way == Way::Down) outputs[skip()] = x;
        return outputs;
    }

    [[nodiscard]] Tensor resampled(const Weights& module, const Tensor& x) const {
        if (halves()) return convolveFrames(module.in("conv"), x, 1, 1, /*stride=*/2);
        if (!doubles()) return convolveNeighbours(config, module, x);
        return at::conv_transpose1d(x.transpose(1, 2), module["conv.weight"], module["conv.bias"], /*stride=*/2,
                                    /*padding=*/1)
            .transpose(1, 2)
            .contiguous();
    }

    [[nodiscard]] Unit unit() const {
        Unit result{.name = name,
                    .reads = {"hidden", "time", maskName(level), attentionBiasName(level)},
                    .run = *this,
                    .isBlock = true};
        if (way == Way::Up) result.reads.push_back(skip());
        std::vector<WeightSpec>& weights = result.weights;
        declareLinear(weights, {.name = name + ".0.mlp.1",
                                .shape = {width, kUnetWidening * config.unet.widths.front()},
                                .fullPrecision = true});
        declareConvolutionBlock(weights, config, name + ".0.block1", inputWidth, width);
        declareConvolutionBlock(weights, config, name + ".0.block2", width, width);
        declareLinear(weights, {name + ".0.res_conv", {width, inputWidth, 1}});
        for (std::int64_t i = 0; i < config.unet.blocksPerStage; ++i) {
            declareFrameTransformer(weights, config.unet, name + ".1." + std::to_string(i), width);
        }
        if (way != Way::Middle) {
            declareLinear(weights,
                          {name + (halves() || doubles() ? ".2.conv" : ".2"), {width, width, doubles() ? 4 : 3}});
        }
        return result;
    }
};

std::vector<UnetStage> unetStages(const FlowConfig& config) {
    using enum UnetStage::Way;
    const Shape& widths = config.unet.widths;
    const std::size_t last = widths.size() - 1;
    const auto name = [](const char* list, std::size_t index) { return c10::str(kEstimator, list, ".", index); };
    std::vector<UnetStage> stages;
    for (std::size_t level = 0; level <= last; ++level) {
        const std::int64_t inputWidth = level == 0 ? kEstimatorInputs * config.mel.bins : widths[level - 1];
        stages.push_back({config, Down, name("down_blocks", level), level, inputWidth, widths[level]});
    }
    for (std::int64_t i = 0; i < config.unet.middleStages; ++i) {
        stages.push_back({config, Middle, name("mid_blocks", i), last, widths[last], widths[last]});
    }
    for (std::size_t i = 0; i <= last; ++i) {
        const std::size_t level = last - i;
        stages.push_back(
            {config, Up, name("up_blocks", i), level, 2 * widths[level], widths[level == 0 ? 0 : level - 1]});
    }
    return stages;
}

Unit unetEntry(const FlowConfig& config) {
    const std::string timeMlp = std::string(kEstimator) + "time_mlp";
    const auto run = [timeMlp](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Tensor& encoded = inputs.at(kEncodedTokens);
        const Tensor speaker = Linear(weights.in("spk_embed_affine_layer"), pass)(inputs.at("speaker"));
        const Tensor conditions = at::cat({encoded, speaker.expand_as(encoded), inputs.at("known")}, 2);
        const auto timeLayer = [&](const char* name) { return Linear(weights.in(timeMlp).in(name), pass); };
        // Every stage begins with the same activation of the time.
        const Tensor time = at::mish(timeLayer("linear_2")(at::silu(timeLayer("linear_1")(inputs.at("time_waves")))));
        return {{"hidden", at::cat({inputs.at("noisy"), conditions * inputs.at("conditioned")}, 2)}, {"time", time}};
    };
    Unit unit{.name = timeMlp,
              .reads = {kEncodedTokens, "speaker", "known", "conditioned", "noisy", "time_waves"},
              .run = run};
    const std::int64_t timeWidth = kUnetWidening * config.unet.widths.front();
    declareLinear(unit.weights, {"spk_embed_affine_layer", {config.mel.bins, config.speakerWidth}});
    declareLinear(unit.weights, {.name = timeMlp + ".linear_1",
                                 .shape = {timeWidth, kEstimatorInputs * config.mel.bins},
                                 .fullPrecision = true});
    declareLinear(unit.weights,
                  {.name = timeMlp + ".linear_2", .shape = {timeWidth, timeWidth}, .fullPrecision = true});
    return unit;
}

Unit unetExit(const FlowConfig& config) {
    const std::string block = std::string(kEstimator) + "final_block";
    const std::string projection = std::string(kEstimator) + "final_proj";
    const auto run = [=](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Tensor x = convolutionBlock(config, weights.in(block), inputs.at("hidden"), inputs.at(maskName(0)));
        return {{"velocity", Linear(weights.in(projection), pass)(x).to(at::kFloat)}};
    };
    Unit unit{.name = block, .reads = {"hidden", maskName(0)}, .run = run};
    const std::int64_t width = config.unet.widths.front();
    declareConvolutionBlock(unit.weights, config, block, width, width);
    declareLinear(unit.weights, {projection, {config.mel.bins, width, 1}});
    return unit;
}

/// Two operations for each element of a matrix, at each position.
double productsOf(const Unit& unit, double positions) {
    double operations = 0;
    for (const WeightSpec& spec : unit.weights) {
        if (spec.shape.size() > 1 && !spec.fullPrecision) {
            operations += 2 * positions * static_cast<double>(c10::multiply_integers(spec.shape));
        }
    }
    return operations;
}

}  // namespace

Network flowUnet(const FlowConfig& config) {
    Network network{unetEntry(config)};
    for (const UnetStage& stage : unetStages(config)) network.push_back(stage.unit());
    network.push_back(unetExit(config));
    return network;
}

Workload flowWorkload(const FlowConfig& config, const Bucket& bucket) {
    const TensorMap recording = placeholderRecording(config, bucket);
    const auto tokens = static_cast<double>(recording.at(kSpeechTokens).size(0));
    const auto frames = static_cast<double>(recording.at(kMel).size(0));
    if (config.dit) return ditWorkload(*config.dit, frames);
    Workload work;
    for (const Unit& unit : flowEncoder(config)) {
        if (!unit.isBlock) continue;
        const double positions = unit.name.starts_with("encoder.up_") ? frames : tokens;
        work.linear += productsOf(unit, positions);
        // Besides keys and values, a query meets twice as many distances.
        work.attention += 8 * positions * positions * static_cast<double>(config.encoder.width);
    }
    const UnetConfig& unet = config.unet;
    for (const UnetStage& stage : unetStages(config)) {
        const double positions = std::ldexp(frames, -static_cast<int>(stage.level));
        work.linear += productsOf(stage.unit(), positions);
        work.attention +=
            4 * positions * positions * static_cast<double>(unet.blocksPerStage * unet.heads * unet.headWidth);
    }
    return work;
}

}  // namespace danlu::cosyvoice
