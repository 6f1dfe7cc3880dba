#include "models/families/cosyvoice/audio/vocoder.h"

#include <numbers>

#include "nn/linear.h"

// Activations are [1, C, T].

namespace danlu::cosyvoice {
namespace {

constexpr int kPitchLayers = 5;
constexpr std::int64_t kOuterKernel = 7;

std::string indexed(const std::string& list, std::size_t index) {
    return list + "." + std::to_string(index);
}

/// A transposed convolution has its outputs on the second side.
void declareNormalised(std::vector<WeightSpec>& weights, const std::string& module, const Shape& shape,
                       bool transposed = false) {
    weights.push_back({module + ".bias", {shape[transposed ? 1 : 0]}});
    weights.push_back({module + ".weight_g", {shape[0], 1, 1}});
    weights.push_back({module + ".weight_v", shape});
}

Tensor normalisedWeight(const Weights& module) {
    const Tensor& direction = module["weight_v"];
    return direction * (module["weight_g"] / at::linalg_vector_norm(direction, 2, {1, 2}, /*keepdim=*/true));
}

/// Where the steps lie that a convolution sees beside its own.
enum class Sight : std::uint8_t { Around, Behind, Ahead };

Sight usualSight(const VocoderConfig& config) {
    return config.causal ? Sight::Behind : Sight::Around;
}

Sight firstSight(const VocoderConfig& config) {
    return config.causal ? Sight::Ahead : Sight::Around;
}

Tensor convolveNormalised(const Weights& module, const Tensor& x, Sight sight, std::int64_t dilation = 1) {
    const Tensor weight = normalisedWeight(module).to(x.scalar_type());
    const Tensor bias = module["bias"].to(x.scalar_type());
    const std::int64_t reach = (weight.size(2) - 1) * dilation;
    if (sight == Sight::Around) return at::conv1d(x, weight, bias, 1, reach / 2, dilation);
    const std::int64_t before = sight == Sight::Behind ? reach : 0;
    return at::conv1d(at::constant_pad_nd(x, {before, reach - before}), weight, bias, 1, Shape{0}, dilation);
}

Tensor snake(const Weights& module, const Tensor& x) {
    const Tensor alpha = module["alpha"].unsqueeze(1);
    return x + (x * alpha).sin_().square_() / (alpha + 1e-9);
}

void declareSnakeResidual(std::vector<WeightSpec>& weights, const std::string& module, std::int64_t width,
                          const VocoderConfig::Residual& residual) {
    for (std::size_t i = 0; i < residual.dilations.size(); ++i) {
        for (const char* half : {"1", "2"}) {
            declareNormalised(weights, indexed(module + ".convs" + half, i), {width, width, residual.kernel});
            weights.push_back({indexed(module + ".activations" + half, i) + ".alpha", {width}});
        }
    }
}

Tensor snakeResidual(const Weights& module, Tensor x, const VocoderConfig::Residual& residual, Sight sight) {
    for (std::size_t i = 0; i < residual.dilations.size(); ++i) {
        const auto part = [&](const char* list) { return module.in(indexed(list, i)); };
        const Tensor first =
            convolveNormalised(part("convs1"), snake(part("activations1"), x), sight, residual.dilations[i]);
        x = x + convolveNormalised(part("convs2"), snake(part("activations2"), first), sight);
    }
    return x;
}

/// [1, 1, frames], in hertz.
Tensor predictPitch(const VocoderConfig& config, const Weights& module, const Tensor& mel) {
    // The makers run the causal form in double precision, so that streamed pieces agree in phase.
    const at::ScalarType type = config.causal ? at::kDouble : at::kFloat;
    Tensor x = mel.to(type);
    for (int i = 0; i < kPitchLayers; ++i) {
        const Sight sight = i == 0 ? firstSight(config) : usualSight(config);
        x = at::elu(convolveNormalised(module.in(indexed("condnet", 2 * i)), x, sight));
    }
    return at::conv1d(x, module["classifier.weight"].unsqueeze(2).to(type), module["classifier.bias"].to(type)).abs();
}

/// [1, harmonics, samples], in double precision: after some seconds fp32 no longer resolves a fraction of a turn.
Tensor harmonicPhases(const VocoderConfig& config, const Tensor& pitch, const Tensor& firstPhases) {
    const std::int64_t perFrame = config.samplesPerFrame();
    const Tensor multiples = at::arange(1, config.overtones + 2, at::kDouble).unsqueeze(1);
    const Tensor turns = pitch.to(at::kDouble) * multiples / config.rate;
    // The makers choose by the rate. The second form's random start has no effect on its result.
    if (config.rate == 22050) {
        return turns.repeat_interleave(perFrame, 2).cumsum(2) * (2 * std::numbers::pi) + firstPhases;
    }
    const Tensor atFrames = turns.remainder(1).cumsum(2) * (2 * std::numbers::pi * static_cast<double>(perFrame));
    if (config.causal) return atFrames.repeat_interleave(perFrame, 2);
    return at::upsample_linear1d(atFrames, pitch.size(2) * perFrame, /*align_corners=*/false);
}

/// Returns "source": the real parts of the excitation's spectrum, then the imaginary ones. It runs on the host.
Unit excitationUnit(const VocoderConfig& config) {
    const auto run = [config](const Weights& weights, const TensorMap& inputs, Pass&) -> TensorMap {
        const Tensor pitch = predictPitch(config, weights.in("f0_predictor"), inputs.at("mel"));
        const Tensor voiced = (pitch > config.voicingThreshold).repeat_interleave(config.samplesPerFrame(), 2);
        const Tensor tones = harmonicPhases(config, pitch, inputs.at("first_phases")).sin_().to(at::kFloat);
        const Tensor& noise = inputs.at("noise");
        const Tensor harmonics =
            at::where(voiced, tones * config.amplitude + noise * config.noise, noise * (config.amplitude / 3));
        const Weights merge = weights.in("m_source.l_linear");
        const Tensor excitation = at::addmm(merge["bias"], merge["weight"], harmonics[0]).tanh_();
        const Tensor spectrum =
            at::stft(excitation, config.fftSize, config.hop, config.fftSize, at::hann_window(config.fftSize),
                     /*center=*/true, "reflect", /*normalized=*/false, /*onesided=*/true, /*return_complex=*/true);
        return {{"source", at::cat({at::real(spectrum), at::imag(spectrum)}, 1)}};
    };
    Unit unit{.name = "source", .reads = {"mel", "first_phases", "noise"}, .run = run};
    for (int i = 0; i < kPitchLayers; ++i) {
        declareNormalised(
            unit.weights, indexed("f0_predictor.condnet", 2 * i),
            {config.pitchWidth, i == 0 ? config.bins : config.pitchWidth, i == 0 && config.causal ? 4 : 3});
    }
    declareLinear(unit.weights, {"f0_predictor.classifier", {1, config.pitchWidth}});
    declareLinear(unit.weights, {"m_source.l_linear", {1, config.overtones + 1}});
    return unit;
}

Unit vocoderEntry(const VocoderConfig& config) {
    const auto run = [sight = firstSight(config)](const Weights& weights, const TensorMap& inputs, Pass&) -> TensorMap {
        return {{"hidden", convolveNormalised(weights.in("conv_pre"), inputs.at("mel"), sight)}};
    };
    Unit unit{.name = "conv_pre", .reads = {"mel"}, .run = run};
    declareNormalised(unit.weights, unit.name,
                      {config.width, config.bins, config.causal ? config.lookahead + 1 : kOuterKernel});
    return unit;
}

Tensor upsampled(const VocoderConfig& config, const VocoderConfig::Stage& stage, const Weights& module,
                 const Tensor& x) {
    if (config.causal) {
        const Tensor repeated = x.unsqueeze(3).expand({-1, -1, -1, stage.stride}).flatten(2);
        return convolveNormalised(module, repeated, Sight::Behind);
    }
    return at::conv_transpose1d(x, normalisedWeight(module), module["bias"], stage.stride,
                                (stage.kernel - stage.stride) / 2);
}

Tensor downsampled(const VocoderConfig& config, const Weights& module, const Tensor& source, std::int64_t stride) {
    return at::conv1d(config.causal ? at::constant_pad_nd(source, {stride - 1, 0}) : source, module["weight"],
                      module["bias"], stride, config.causal ? 0 : stride / 2);
}

Unit vocoderStage(const VocoderConfig& config, std::size_t index) {
    const VocoderConfig::Stage& stage = config.stages[index];
    const std::int64_t sourceStride = config.strideFrom(index + 1);
    const auto residualName = [index, count = config.residuals.size()](std::size_t i) {
        return indexed("resblocks", index * count + i);
    };
    const auto run = [=](const Weights& weights, const TensorMap& inputs, Pass&) -> TensorMap {
        const Sight sight = usualSight(config);
        Tensor x = upsampled(config, stage, weights.in(indexed("ups", index)),
                             at::leaky_relu(inputs.at("hidden"), config.slope));
        if (index + 1 == config.stages.size()) x = at::reflection_pad1d(x, {1, 0});
        const Tensor source =
            downsampled(config, weights.in(indexed("source_downs", index)), inputs.at("source"), sourceStride);
        x += snakeResidual(weights.in(indexed("source_resblocks", index)), source, stage.source, sight);
        Tensor sum = at::zeros_like(x);
        for (std::size_t i = 0; i < config.residuals.size(); ++i) {
            sum += snakeResidual(weights.in(residualName(i)), x, config.residuals[i], sight);
        }
        return {{"hidden", sum / std::ssize(config.residuals)}};
    };
    Unit unit{.name = indexed("ups", index), .reads = {"hidden", "source"}, .run = run};
    const std::int64_t width = config.width >> (index + 1);
    Shape upward{width, config.width >> index, stage.kernel};
    if (!config.causal) std::swap(upward[0], upward[1]);
    declareNormalised(unit.weights, unit.name, upward, /*transposed=*/!config.causal);
    declareLinear(unit.weights, {indexed("source_downs", index),
                                 {width, config.fftSize + 2, sourceStride == 1 ? 1 : 2 * sourceStride}});
    declareSnakeResidual(unit.weights, indexed("source_resblocks", index), width, stage.source);
    for (std::size_t i = 0; i < config.residuals.size(); ++i) {
        declareSnakeResidual(unit.weights, residualName(i), width, config.residuals[i]);
    }
    return unit;
}

Unit vocoderExit(const VocoderConfig& config) {
    const auto run = [sight = usualSight(config)](const Weights& weights, const TensorMap& inputs, Pass&) -> TensorMap {
        // This one layer has PyTorch's default slope, whatever the config says.
        const std::vector<Tensor> halves =
            convolveNormalised(weights.in("conv_post"), at::leaky_relu(inputs.at("hidden")), sight).chunk(2, 1);
        return {{"magnitude", halves[0].exp().clamp_max_(100)}, {"phase", halves[1].sin()}};
    };
    Unit unit{.name = "conv_post", .reads = {"hidden"}, .run = run};
    declareNormalised(unit.weights, unit.name,
                      {config.fftSize + 2, config.width >> config.stages.size(), kOuterKernel});
    return unit;
}

}  // namespace

Network vocoder(const VocoderConfig& config) {
    Network network{excitationUnit(config), vocoderEntry(config)};
    for (std::size_t i = 0; i < config.stages.size(); ++i) network.push_back(vocoderStage(config, i));
    network.push_back(vocoderExit(config));
    return network;
}

std::vector<Renaming> vocoderLayouts() {
    return {Renaming("original"), Renaming("original")
                                      .replace("weight_g", "parametrizations.weight.original0")
                                      .replace("weight_v", "parametrizations.weight.original1")};
}

Sound vocode(const Component& component, const VocoderConfig& config, const Tensor& mel_TC, const Random& random,
             at::Device device) {
    if (mel_TC.size(0) == 0) return {config.rate, {}};
    const Tensor mel = mel_TC.to(at::kCPU, at::kFloat).t().unsqueeze(0);
    const std::int64_t harmonics = config.overtones + 1;
    const Tensor firstPhases = random.at("phase").uniform({harmonics, 1}, std::numbers::pi);
    firstPhases[0] = 0;
    const Shape samplesOfEach{1, harmonics, mel.size(2) * config.samplesPerFrame()};
    // The makers' causal form draws its noise evenly from 0 to 1.
    const Tensor noise =
        config.causal ? random.at("noise").uniform(samplesOfEach, 0.5) + 0.5 : random.at("noise").normal(samplesOfEach);

    const Network& units = component.network;
    TensorMap inputs = runStreamed({{units.front()}, component.weights},
                                   {{{"mel", mel}, {"first_phases", firstPhases}, {"noise", noise}}}, {})[0];
    inputs["mel"] = mel;
    const TensorMap spectrum =
        runStreamed({{units.begin() + 1, units.end()}, component.weights}, {inputs}, {device, at::kFloat})[0];

    const Tensor samples = at::istft(at::polar(spectrum.at("magnitude"), spectrum.at("phase")), config.fftSize,
                                     config.hop, config.fftSize, at::hann_window(config.fftSize))
                               .nan_to_num(0)
                               .clamp(-config.limit, config.limit)
                               .contiguous();
    const std::span values(samples.const_data_ptr<float>(), samples.numel());
    return {config.rate, {values.begin(), values.end()}};
}

}  // namespace danlu::cosyvoice
