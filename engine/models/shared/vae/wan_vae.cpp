#include "models/shared/vae/wan_vae.h"

#include <algorithm>

#include "models/discovery/config_reader.h"
#include "models/shared/vae/wan_vae_layers.h"
#include "nn/placement.h"

namespace danlu::wan {
namespace {

constexpr std::int64_t kColours = 3;
constexpr std::int64_t kTimeAxis = 2;
constexpr std::int64_t kMostLevels = 8;
constexpr std::int64_t kLargestFold = 8;
constexpr std::int64_t kMostBlocksPerLevel = 16;
/// diffusers encodes four frames at a time whatever the configuration says.
constexpr std::int64_t kHalvingsOfTime = 2;

std::int64_t foldedColours(const VaeConfig& config) {
    return kColours * config.fold * config.fold;
}

/// Within the new channels the row varies fastest, then the column.
Tensor foldPixels(const Tensor& x_BCTHW, std::int64_t fold) {
    return x_BCTHW.unflatten(4, {-1, fold}).unflatten(3, {-1, fold}).permute({0, 1, 6, 4, 2, 3, 5}).flatten(1, 3);
}

Tensor unfoldPixels(const Tensor& x_BCTHW, std::int64_t fold) {
    return x_BCTHW.unflatten(1, {-1, fold, fold}).permute({0, 1, 4, 5, 3, 6, 2}).flatten(5).flatten(3, 4);
}

VaeLayers encoderLayers(const VaeConfig& config) {
    VaeLayers layers(foldedColours(config));
    layers.addConvolution("encoder.conv_in", config.encoderWidth, 3);
    // Wan 2.1 numbers the layers of all levels together.
    int index = 0;
    for (std::size_t level = 0; level < config.widthFactors.size(); ++level) {
        const auto nameOf = [&](const std::string& part) {
            return "encoder.down_blocks." + (config.hasShortcuts ? c10::str(level, ".", part) : c10::str(index++));
        };
        const VaeLayers::Mark start = layers.mark();
        for (std::int64_t block = 0; block < config.blocksPerLevel; ++block) {
            layers.addResidualBlock(nameOf(c10::str("resnets.", block)),
                                    config.encoderWidth * config.widthFactors[level]);
        }
        const bool halves = level < config.halvesTime.size();
        const bool inTime = halves && config.halvesTime[level];
        if (halves) layers.addDownsampler(nameOf("downsampler"), inTime);
        if (config.hasShortcuts) layers.addAveragingShortcut(start, inTime ? 2 : 1, halves ? 2 : 1);
    }
    layers.addMiddleBlock("encoder.mid_block");
    layers.addNormAndActivation("encoder.norm_out");
    // The posterior's mean, then its log variance.
    layers.addConvolution("encoder.conv_out", 2 * config.latentChannels, 3);
    layers.addConvolution("quant_conv", 2 * config.latentChannels, 1);
    return layers;
}

VaeLayers decoderLayers(const VaeConfig& config) {
    VaeLayers layers(config.latentChannels);
    layers.addConvolution("post_quant_conv", config.latentChannels, 1);
    layers.addConvolution("decoder.conv_in", config.decoderWidth * config.widthFactors.back(), 3);
    layers.addMiddleBlock("decoder.mid_block");
    for (std::size_t index = 0; index < config.widthFactors.size(); ++index) {
        const std::size_t level = config.widthFactors.size() - 1 - index;
        const std::string name = "decoder.up_blocks." + std::to_string(index);
        const std::int64_t width = config.decoderWidth * config.widthFactors[level];
        const VaeLayers::Mark start = layers.mark();
        for (std::int64_t block = 0; block <= config.blocksPerLevel; ++block) {
            layers.addResidualBlock(name + ".resnets." + std::to_string(block), width);
        }
        if (level == 0) break;
        const bool inTime = config.halvesTime[level - 1];
        if (config.hasShortcuts) {
            layers.addUpsampler(name + ".upsampler", width, inTime);
            layers.addRepeatingShortcut(start, inTime ? 2 : 1);
        } else {
            layers.addUpsampler(name + ".upsamplers.0", width / 2, inTime);
        }
    }
    layers.addNormAndActivation("decoder.norm_out");
    layers.addConvolution("decoder.conv_out", foldedColours(config), 3);
    return layers;
}

Tensor perChannel(const std::vector<double>& values, at::Device device) {
    return upload(at::tensor(values, at::kFloat).view({-1, 1, 1, 1}), device);
}

Tensor encode(const VaeConfig& config, const VaeLayers& layers, const Weights& weights, const Tensor& pixels_BCTHW,
              std::int64_t blankFrames) {
    const std::int64_t stride = config.temporalStride;
    TORCH_CHECK(pixels_BCTHW.scalar_type() == at::kByte && pixels_BCTHW.dim() == 5 &&
                    (pixels_BCTHW.size(kTimeAxis) + blankFrames) % stride == 1 &&
                    pixels_BCTHW.size(3) % config.spatialStride == 0 &&
                    pixels_BCTHW.size(4) % config.spatialStride == 0,
                "The VAE cannot encode ", pixels_BCTHW.scalar_type(), " pixels of the shape ", pixels_BCTHW.sizes());
    VaeHistory history;
    std::vector<Tensor> means;
    for (std::int64_t end = 1; end <= pixels_BCTHW.size(kTimeAxis) + blankFrames; end += stride) {
        const std::int64_t begin = std::max<std::int64_t>(0, end - stride);
        Tensor chunk = pixels_BCTHW.slice(kTimeAxis, begin, end).to(at::kFloat).div_(127.5).sub_(1);
        const std::int64_t blank = end - begin - chunk.size(kTimeAxis);
        if (blank > 0) chunk = at::constant_pad_nd(chunk, {0, 0, 0, 0, 0, blank});
        means.push_back(layers.run(weights, foldPixels(chunk, config.fold).contiguous(), history)
                            .narrow(1, 0, config.latentChannels));
    }
    const at::Device device = pixels_BCTHW.device();
    return (at::cat(means, kTimeAxis) - perChannel(config.latentMean, device)) /
           perChannel(config.latentDeviation, device);
}

Tensor decode(const VaeConfig& config, const VaeLayers& layers, const Weights& weights, const Tensor& latents_BCTHW) {
    const at::Device device = latents_BCTHW.device();
    const Tensor raw_BCTHW = latents_BCTHW.to(at::kFloat) * perChannel(config.latentDeviation, device) +
                             perChannel(config.latentMean, device);
    VaeHistory history;
    std::vector<Tensor> chunks;
    for (const Tensor& frame : raw_BCTHW.split(1, kTimeAxis)) {
        chunks.push_back(unfoldPixels(layers.run(weights, frame, history), config.fold));
    }
    // Makes room for joining the chunks.
    history.lastFrames.clear();
    return at::cat(chunks, kTimeAxis).clamp_(-1, 1);
}

}  // namespace

VaeConfig VaeConfig::parse(const Json& config) {
    const ConfigReader reader(config, "VAE");
    reader.expect("_class_name", "AutoencoderKLWan");
    reader.expect("attn_scales", Json::array());

    VaeConfig parsed;
    parsed.fold = reader.size("patch_size", 1, kLargestFold);
    parsed.hasShortcuts = config.value("is_residual", Json()) == true;
    reader.expect("in_channels", foldedColours(parsed));
    reader.expect("out_channels", foldedColours(parsed));
    parsed.latentChannels = reader.size("z_dim", 16);
    parsed.encoderWidth = reader.size("base_dim", 96);
    parsed.decoderWidth = reader.size("decoder_base_dim", parsed.encoderWidth);
    parsed.widthFactors = reader.sizes("dim_mult", {1, 2, 4, 4});
    parsed.blocksPerLevel = reader.size("num_res_blocks", 2, kMostBlocksPerLevel);
    // The misspelling is upstream's.
    parsed.halvesTime = reader.flags("temperal_downsample", {false, true, true});
    parsed.latentMean =
        reader.numbers("latents_mean", {-0.7571, -0.7089, -0.9113, 0.1075, -0.1745, 0.9653, -0.1517, 1.5508, 0.4134,
                                        -0.0715, 0.5517, -0.3632, -0.1922, -0.9497, 0.2503, -0.2921});
    parsed.latentDeviation =
        reader.numbers("latents_std", {2.8184, 1.4541, 2.3275, 2.6558, 1.2196, 1.7708, 2.6052, 2.0743, 3.2687, 2.1526,
                                       2.8652, 1.5579, 1.6382, 1.1253, 2.8251, 1.9160});

    const std::int64_t levels = std::ssize(parsed.widthFactors);
    reader.check("dim_mult", levels <= kMostLevels);
    reader.check("temperal_downsample",
                 std::ssize(parsed.halvesTime) == levels - 1 &&
                     std::count(parsed.halvesTime.begin(), parsed.halvesTime.end(), true) == kHalvingsOfTime);
    // A shortcut averages or repeats whole groups of channels.
    for (std::int64_t level = 0; parsed.hasShortcuts && level < levels; ++level) {
        const std::int64_t before = level == 0 ? 1 : parsed.widthFactors[level - 1];
        const std::int64_t factor = parsed.widthFactors[level];
        reader.check("dim_mult", factor == before || (factor == 2 * before && level < levels - 1));
    }
    reader.check("latents_mean", std::ssize(parsed.latentMean) == parsed.latentChannels);
    reader.check("latents_std", std::ssize(parsed.latentDeviation) == parsed.latentChannels &&
                                    std::ranges::min(parsed.latentDeviation) > 0);
    parsed.spatialStride = parsed.fold << (levels - 1);
    parsed.temporalStride = std::int64_t{1} << kHalvingsOfTime;
    return parsed;
}

Network vaeEncoder(const VaeConfig& config, std::int64_t blankFrames) {
    const VaeLayers layers = encoderLayers(config);
    return {{.name = "vae.encoder",
             .weights = layers.weights(),
             .reads = {"pixels"},
             .run = [=](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
                 return {{"latents", encode(config, layers, weights, inputs.at("pixels"), blankFrames)}};
             }}};
}

Network vaeDecoder(const VaeConfig& config) {
    const VaeLayers layers = decoderLayers(config);
    return {{.name = "vae.decoder",
             .weights = layers.weights(),
             .reads = {"latents"},
             .run = [=](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
                 return {{"video", decode(config, layers, weights, inputs.at("latents"))}};
             }}};
}

}  // namespace danlu::wan
