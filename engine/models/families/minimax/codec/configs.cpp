#include "models/families/minimax/codec/configs.h"

#include <algorithm>

#include "models/discovery/config_reader.h"
#include "nn/placement.h"

namespace danlu::minimax {
namespace {

/// More levels or stages than this would be no VAE, and could overflow the product of their strides.
constexpr std::size_t kMostVaeLevels = 10;

// The makers keep these in a config that single files come without.
// NOLINTBEGIN(modernize-use-std-numbers): two statistics happen to lie near constants.
LatentStatistics releasedVideoStatistics() {
    return {{0.858090341,  -0.960659146, 1.06616402,    -0.509032547,  -0.272758186, -1.36754143,
             -0.255325496, -0.269075543, -0.537684083,  -0.0464097299, 0.665737033,  0.196901277,
             -0.546060801, -0.403534204, -0.236830249,  0.259284526,   -0.301339447, 0.211341992,
             -1.12068486,  0.358193338,  -0.0422514379, 0.260482997,   0.228640929,  0.705603182},
            {1.22237742,  1.27672637,  1.68317747, 1.75494552,  1.56362164,  2.19414353,  0.965313792, 1.0569886,
             0.841948926, 0.772995293, 1.89559376, 0.946841836, 0.799680948, 0.449889004, 0.719739974, 0.693629324,
             2.96109509,  2.76941991,  3.04961848, 2.10880542,  3.27622628,  3.1627357,   2.2816813,   2.61278439}};
}

LatentStatistics releasedAudioStatistics() {
    return {{-0.0202116875, 0.387646648,  -0.043982798,  -0.285915149, 0.0817968621,  -0.357826414,  0.04062381,
             -0.015525345,  -0.223362482, 0.182100684,   0.294177878,  -0.079011676,  -0.0568150728, -0.369902822,
             -0.316163156,  0.590595138,  -0.0521395681, 0.0136731603, -0.0369164786, 0.0973266065,  -0.339466233,
             -0.306856775,  -0.245045989, -0.0346985245, 0.0286803218, -0.212177793,  -0.167826317,  0.322128789,
             -0.122305585,  0.435660493,  -0.0502599202, 0.397925838},
            {1.68955242, 2.76263727, 1.79453443, 1.68016818, 1.63902265, 2.77882983, 1.76590901, 1.61997576,
             2.63365256, 1.85393567, 2.50564979, 1.81101924, 1.95796578, 1.66854982, 1.49224693, 3.2986702,
             1.94918045, 1.87200033, 1.83340801, 1.64880704, 1.61769577, 1.91314492, 1.56952454, 1.69436599,
             1.83184208, 1.55406374, 1.93449303, 1.59919822, 1.71804599, 1.63072192, 1.86612261, 1.56137682}};
}
// NOLINTEND(modernize-use-std-numbers)

LatentStatistics readStatistics(const ConfigReader& reader, const LatentStatistics& released, std::int64_t channels) {
    LatentStatistics read{reader.numbers("latents_mean", released.mean),
                          reader.numbers("latents_std", released.deviation)};
    reader.check("latents_mean", std::ssize(read.mean) == channels);
    reader.check("latents_std", std::ssize(read.deviation) == channels && std::ranges::min(read.deviation) > 0);
    return read;
}

Tensor alongChannelsOf(const Tensor& latents, const std::vector<double>& values) {
    Shape shape(latents.dim() - 1, 1);
    shape.front() = std::ssize(values);
    return upload(at::tensor(values).to(at::kFloat).view(shape), latents.device());
}

bool areStrides(const Shape& strides, std::int64_t most) {
    return strides.size() <= kMostVaeLevels && std::ranges::max(strides) <= most;
}

}  // namespace

Tensor LatentStatistics::normalise(const Tensor& own) const {
    return (own - alongChannelsOf(own, mean)) / alongChannelsOf(own, deviation);
}

Tensor LatentStatistics::restore(const Tensor& normalised) const {
    return normalised * alongChannelsOf(normalised, deviation) + alongChannelsOf(normalised, mean);
}

VideoVaeConfig VideoVaeConfig::parse(const Json& config) {
    constexpr std::int64_t kMostBlocks = 100;
    constexpr std::int64_t kMostHeads = 1024;
    const ConfigReader reader(config, "MiniMax-H3 video VAE");
    VideoVaeConfig parsed;
    parsed.latentChannels = reader.size("latent_channels", parsed.latentChannels);
    parsed.statistics = readStatistics(reader, releasedVideoStatistics(), parsed.latentChannels);
    parsed.widths = reader.sizes("block_out_channels", parsed.widths);
    parsed.spatialFactors = reader.sizes("spatial_downsample_factors", parsed.spatialFactors);
    parsed.temporalFactors = reader.sizes("temporal_downsample_factors", parsed.temporalFactors);
    parsed.blocksPerLevel = reader.size("layers_per_block", parsed.blocksPerLevel, kMostBlocks);
    parsed.groups = reader.size("norm_num_groups", parsed.groups);
    parsed.encoderEpsilon = reader.positive("norm_eps", parsed.encoderEpsilon);
    reader.check("spatial_downsample_factors",
                 areStrides(parsed.spatialFactors, 2) && parsed.spatialFactors.size() == parsed.widths.size());
    reader.check("temporal_downsample_factors", areStrides(parsed.temporalFactors, 2) &&
                                                    parsed.temporalFactors.size() == parsed.widths.size() &&
                                                    c10::multiply_integers(parsed.temporalFactors) == kFramesPerLatent);
    reader.check("norm_num_groups",
                 std::ranges::all_of(parsed.widths, [&](std::int64_t width) { return width % parsed.groups == 0; }));
    reader.expect("spatial_padding_mode", "reflect");
    reader.expect("clip_length", kChunkFrames);
    reader.expect("token_drop", kChunkLatents - kTailLatents);

    // Only the makers' config has these two.
    parsed.tileSide = reader.size("vae_tile_size", parsed.tileSide);
    parsed.leastOverlap = reader.size("vae_tile_overlap_min", parsed.leastOverlap, parsed.tileSide / 2);
    reader.check("vae_tile_size", parsed.tileSide % parsed.stride() == 0 && parsed.leastOverlap < parsed.tileSide);
    reader.check("vae_tile_overlap_min", parsed.leastOverlap % parsed.stride() == 0);

    parsed.layers = reader.size("decoder_num_layers", parsed.layers, kMostBlocks);
    parsed.heads = reader.size("decoder_num_attention_heads", parsed.heads, kMostHeads);
    parsed.headWidth = reader.size("decoder_attention_head_dim", parsed.headWidth, kMostHeads);
    parsed.registers = reader.size("decoder_num_register_tokens", parsed.registers);
    parsed.hiddenFactor = reader.size("decoder_ffn_mult", parsed.hiddenFactor, kMostBlocks);
    parsed.ropeBase = reader.positive("decoder_rope_theta", parsed.ropeBase);
    parsed.turnedWidth = static_cast<std::int64_t>(static_cast<double>(parsed.headWidth) *
                                                   reader.between("decoder_rope_dim_ratio", 0.75, 0, 1));
    reader.check("decoder_rope_dim_ratio", parsed.turnedWidth > 0 && parsed.turnedWidth % 6 == 0);
    parsed.decoderEpsilon = reader.positive("decoder_norm_eps", parsed.decoderEpsilon);
    parsed.stacksQkv = config.contains(kStacksQkv);
    return parsed;
}

AudioVaeConfig AudioVaeConfig::parse(const Json& config) {
    constexpr std::int64_t kMostStride = 32;
    const ConfigReader reader(config, "MiniMax-H3 audio VAE");
    AudioVaeConfig parsed;
    parsed.rate = reader.size("sampling_rate", parsed.rate, 192'000);
    parsed.latentChannels = reader.size("latent_channels", parsed.latentChannels);
    parsed.statistics = readStatistics(reader, releasedAudioStatistics(), parsed.latentChannels);
    parsed.hasPlainWeights = config.contains(kHasPlainWeights);

    parsed.encoderWidth = reader.size("encoder_dim", parsed.encoderWidth);
    parsed.encoderStrides = reader.sizes("encoder_rates", parsed.encoderStrides);
    parsed.trunkWidth = reader.size("latent_dim", parsed.trunkWidth);
    parsed.heads = reader.size("num_attention_heads", parsed.heads);
    reader.check("encoder_rates", areStrides(parsed.encoderStrides, kMostStride) &&
                                      std::ranges::min(parsed.encoderStrides) > 1 &&
                                      parsed.samplesPerLatent() * 24 <= parsed.rate);
    reader.check("latent_dim", parsed.trunkWidth % (parsed.heads * parsed.latentChannels) == 0);

    parsed.decoderWidth = reader.size("decoder_dim", parsed.decoderWidth);
    parsed.decoderStrides = reader.sizes("decoder_rates", parsed.decoderStrides);
    parsed.decoderKernels = reader.sizes("decoder_kernel_sizes", parsed.decoderKernels);
    reader.check("decoder_rates", areStrides(parsed.decoderStrides, kMostStride) &&
                                      c10::multiply_integers(parsed.decoderStrides) == parsed.samplesPerLatent());
    reader.check("decoder_dim", (parsed.decoderWidth >> parsed.decoderStrides.size()) > 0);
    const auto keepsLength = [](std::int64_t kernel, std::int64_t stride) {
        return kernel >= stride && (kernel - stride) % 2 == 0;
    };
    reader.check("decoder_kernel_sizes", std::ranges::equal(parsed.decoderKernels, parsed.decoderStrides, keepsLength));

    parsed.branchKernels = reader.sizes("resblock_kernel_sizes", parsed.branchKernels);
    reader.check("resblock_kernel_sizes",
                 std::ranges::all_of(parsed.branchKernels, [](std::int64_t kernel) { return kernel % 2 == 1; }));
    const std::string key = "resblock_dilation_sizes";
    if (config.contains(key)) {
        parsed.branchDilations.clear();
        for (const Json& branch : config.at(key)) {
            const Json alone{{key, branch}};
            parsed.branchDilations.push_back(ConfigReader(alone, "MiniMax-H3 audio VAE").sizes(key, {1}));
        }
    }
    reader.check(key, parsed.branchDilations.size() == parsed.branchKernels.size());
    return parsed;
}

}  // namespace danlu::minimax
