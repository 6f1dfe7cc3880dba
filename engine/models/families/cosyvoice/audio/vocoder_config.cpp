#include "models/discovery/config_reader.h"
#include "models/families/cosyvoice/audio/vocoder.h"

namespace danlu::cosyvoice {
namespace {

constexpr const char* kVocoderPart = "hift";
constexpr const char* kCausalVocoder = "cosyvoice.hifigan.generator.CausalHiFTGenerator";

/// From the keys <name>_kernel_sizes and <name>_dilation_sizes.
std::vector<VocoderConfig::Residual> parseResiduals(const Json& config, const std::string& name, const Shape& usual) {
    const ConfigReader reader(config, kVocoderPart);
    const Shape usualDilations{1, 3, 5};
    const std::string kernelKey = name + "_kernel_sizes";
    const std::string dilationKey = name + "_dilation_sizes";
    const Shape kernels = reader.sizes(kernelKey, usual);
    const Json dilations = config.value(dilationKey, Json(std::vector(kernels.size(), usualDilations)));
    reader.check(dilationKey, dilations.is_array() && dilations.size() == kernels.size());
    std::vector<VocoderConfig::Residual> residuals;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        reader.check(kernelKey, kernels[i] % 2 == 1);
        const Json row{{dilationKey, dilations[i]}};
        residuals.push_back({kernels[i], ConfigReader(row, kVocoderPart).sizes(dilationKey, usualDilations)});
    }
    return residuals;
}

}  // namespace

VocoderConfig VocoderConfig::parse(const Json& config, const MelConfig& mel) {
    const ConfigReader reader(config, kVocoderPart);
    reader.check("_class", config.is_object());
    VocoderConfig parsed;
    parsed.causal = config.value("_class", Json()) == kCausalVocoder;
    if (!parsed.causal) reader.expect("_class", "cosyvoice.hifigan.generator.HiFTGenerator");
    parsed.lookahead = reader.size("conv_pre_look_right", 4, 64);
    parsed.rate = static_cast<int>(reader.size("sampling_rate", 22050));
    parsed.bins = reader.size("in_channels", 80);
    parsed.width = reader.size("base_channels", 512);
    parsed.pitchWidth = reader.section("f0_predictor").size("cond_channels", 512);
    parsed.overtones = reader.size("nb_harmonics", 8, 64);
    parsed.amplitude = reader.positive("nsf_alpha", 0.1);
    parsed.noise = reader.positive("nsf_sigma", 0.003);
    parsed.voicingThreshold = reader.positive("nsf_voiced_threshold", 10);
    parsed.fftSize = reader.section("istft_params").size("n_fft", 16);
    parsed.hop = reader.section("istft_params").size("hop_len", 4);
    parsed.slope = reader.positive("lrelu_slope", 0.1);
    parsed.limit = reader.positive("audio_limit", 0.99);
    parsed.residuals = parseResiduals(config, "resblock", {3, 7, 11});

    const Shape strides = reader.sizes("upsample_rates", {8, 8});
    const Shape kernels = reader.sizes("upsample_kernel_sizes", {16, 16});
    const std::vector<Residual> sources = parseResiduals(config, "source_resblock", {7, 11});
    reader.check("upsample_kernel_sizes", kernels.size() == strides.size());
    reader.check("source_resblock_kernel_sizes", sources.size() == strides.size());
    std::int64_t samples = parsed.hop;
    for (std::size_t i = 0; i < strides.size(); ++i) {
        reader.check("upsample_kernel_sizes",
                     parsed.causal || (kernels[i] >= strides[i] && (kernels[i] - strides[i]) % 2 == 0));
        samples *= strides[i];
        reader.check("upsample_rates", strides[i] > 1 && samples <= mel.hop);
        parsed.stages.push_back({strides[i], kernels[i], sources[i]});
    }
    reader.check("upsample_rates", samples == mel.hop);
    reader.check("base_channels", (parsed.width >> strides.size()) > 0);
    reader.check("istft_params", parsed.fftSize % 2 == 0 && parsed.hop < parsed.fftSize && parsed.fftSize <= mel.hop);
    reader.check("sampling_rate", parsed.rate == mel.rate);
    reader.check("in_channels", parsed.bins == mel.bins);
    return parsed;
}

VocoderConfig VocoderConfig::released(int version) {
    Json later{{"sampling_rate", 24000},
               {"upsample_rates", {8, 5, 3}},
               {"upsample_kernel_sizes", {16, 11, 7}},
               {"source_resblock_kernel_sizes", {7, 7, 11}}};
    if (version == 3) later["_class"] = kCausalVocoder;
    return parse(version == 1 ? Json::object() : later, MelConfig::released(version));
}

std::int64_t VocoderConfig::strideFrom(std::size_t first) const {
    std::int64_t stride = 1;
    for (std::size_t i = first; i < stages.size(); ++i) stride *= stages[i].stride;
    return stride;
}

}  // namespace danlu::cosyvoice
