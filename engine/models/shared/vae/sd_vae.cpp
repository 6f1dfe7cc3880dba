#include "models/shared/vae/sd_vae.h"

#include "models/discovery/config_reader.h"
#include "nn/attention/attention.h"

namespace danlu::sd {
namespace {

constexpr double kEpsilon = 1e-6;

Tensor convolve(const Weights& weights, const Tensor& x) {
    return at::conv2d(x, weights["weight"], weights["bias"], 1, weights["weight"].size(3) / 2);
}

Tensor normalise(const Weights& weights, const Tensor& x, std::int64_t groups) {
    return at::group_norm(x, groups, weights["weight"], weights["bias"], kEpsilon);
}

Tensor normaliseAndActivate(const Weights& weights, const Tensor& x, std::int64_t groups) {
    Tensor normed = normalise(weights, x, groups);
    return at::silu_(normed);
}

/// One head, over all pixels.
Tensor attendWithinFrame(const Weights& weights, const Tensor& x, std::int64_t groups) {
    const auto project = [&](const char* name, const Tensor& input) {
        return at::linear(input, weights.in(name)["weight"], weights.in(name)["bias"]);
    };
    const Tensor tokens = normalise(weights.in("group_norm"), x, groups).flatten(2).mT().unsqueeze(2);
    Pass pass;
    const Tensor mixed = attend(project("to_q", tokens), project("to_k", tokens), project("to_v", tokens), {}, pass);
    return x + project("to_out.0", mixed).squeeze(2).mT().reshape_as(x);
}

/// One half of the VAE, built layer by layer.
class Layers {
public:
    Layers(std::int64_t channels, std::int64_t groups) : m_channels(channels), m_groups(groups) {}

    void addConvolution(const std::string& name, std::int64_t channels, std::int64_t side = 3) {
        declare(name, {channels, m_channels, side, side});
        m_channels = channels;
        add(name, convolve);
    }

    void addResidualBlock(const std::string& name, std::int64_t channels) {
        const std::int64_t before = std::exchange(m_channels, channels);
        declare(name + ".norm1", {before});
        declare(name + ".conv1", {channels, before, 3, 3});
        declare(name + ".norm2", {channels});
        declare(name + ".conv2", {channels, channels, 3, 3});
        if (channels != before) declare(name + ".conv_shortcut", {channels, before, 1, 1});
        add(name, [groups = m_groups, channels](const Weights& weights, const Tensor& x) {
            Tensor hidden = convolve(weights.in("conv1"), normaliseAndActivate(weights.in("norm1"), x, groups));
            hidden = normaliseAndActivate(weights.in("norm2"), hidden, groups);
            hidden = convolve(weights.in("conv2"), hidden);
            return hidden.add_(x.size(1) == channels ? x : convolve(weights.in("conv_shortcut"), x));
        });
    }

    void addMiddle(const std::string& half) {
        const std::string attention = half + ".mid_block.attentions.0";
        addResidualBlock(half + ".mid_block.resnets.0", m_channels);
        declare(attention + ".group_norm", {m_channels});
        for (const char* name : {".to_q", ".to_k", ".to_v", ".to_out.0"})
            declare(attention + name, {m_channels, m_channels});
        add(attention, [groups = m_groups](const Weights& weights, const Tensor& x) {
            return attendWithinFrame(weights, x, groups);
        });
        addResidualBlock(half + ".mid_block.resnets.1", m_channels);
    }

    void addHalving(const std::string& name) {
        declare(name, {m_channels, m_channels, 3, 3});
        add(name, [](const Weights& weights, const Tensor& x) {
            return at::conv2d(at::constant_pad_nd(x, {0, 1, 0, 1}), weights["weight"], weights["bias"], 2);
        });
    }

    void addDoubling(const std::string& name) {
        declare(name, {m_channels, m_channels, 3, 3});
        add(name, [](const Weights& weights, const Tensor& x) {
            return convolve(weights, at::upsample_nearest2d(x, {2 * x.size(2), 2 * x.size(3)}));
        });
    }

    void addOutput(const std::string& half, std::int64_t channels) {
        declare(half + ".conv_norm_out", {m_channels});
        add(half + ".conv_norm_out", [groups = m_groups](const Weights& weights, const Tensor& x) {
            return normaliseAndActivate(weights, x, groups);
        });
        addConvolution(half + ".conv_out", channels);
    }

    [[nodiscard]] const std::vector<WeightSpec>& weights() const { return m_weights; }

    /// `prepare` turns one frame of the clip into the first layer's input.
    [[nodiscard]] Tensor runOnFrames(const Weights& weights, const Tensor& clip_BCTHW,
                                     const std::function<Tensor(const Tensor&)>& prepare) const {
        Tensor result;
        for (std::int64_t frame = 0; frame < clip_BCTHW.size(2); ++frame) {
            Tensor x = prepare(clip_BCTHW.select(2, frame).contiguous());
            for (const auto& [name, layer] : m_layers) x = layer(weights.in(name), x);
            if (frame == 0) result = x.new_empty({x.size(0), x.size(1), clip_BCTHW.size(2), x.size(2), x.size(3)});
            result.select(2, frame).copy_(x);
        }
        return result;
    }

private:
    using Layer = std::function<Tensor(const Weights&, const Tensor&)>;

    void add(const std::string& name, Layer layer) { m_layers.emplace_back(name, std::move(layer)); }

    void declare(const std::string& name, const Shape& shape) {
        m_weights.push_back({.name = name + ".weight", .shape = shape, .fullPrecision = true});
        m_weights.push_back({.name = name + ".bias", .shape = {shape.front()}, .fullPrecision = true});
    }

    std::int64_t m_channels;
    std::int64_t m_groups;
    std::vector<WeightSpec> m_weights;
    std::vector<std::pair<std::string, Layer>> m_layers;
};

}  // namespace

VaeConfig VaeConfig::parse(const Json& config) {
    constexpr std::int64_t kMostLevels = 8;
    const ConfigReader reader(config, "VAE");
    reader.expect("act_fn", "silu");
    VaeConfig parsed{.widths = reader.sizes("block_out_channels", {128, 256, 512, 512}),
                     .blocksPerLevel = reader.size("layers_per_block", 2, kMostLevels),
                     .latentChannels = reader.size("latent_channels", 4),
                     .groups = reader.size("norm_num_groups", 32),
                     .scale = reader.positive("scaling_factor", kStableDiffusionScale),
                     .shift = reader.between("shift_factor", 0, -100, 100),
                     .hasQuantConvolutions = config.value("use_quant_conv", Json()) != false};
    reader.check("block_out_channels", !parsed.widths.empty() && std::ssize(parsed.widths) <= kMostLevels);
    for (const std::int64_t width : parsed.widths) reader.check("norm_num_groups", width % parsed.groups == 0);
    return parsed;
}

Network vaeEncoder(const VaeConfig& config) {
    Layers layers(3, config.groups);
    layers.addConvolution("encoder.conv_in", config.widths.front());
    for (std::size_t level = 0; level < config.widths.size(); ++level) {
        const std::string name = "encoder.down_blocks." + std::to_string(level);
        for (std::int64_t block = 0; block < config.blocksPerLevel; ++block) {
            layers.addResidualBlock(name + ".resnets." + std::to_string(block), config.widths[level]);
        }
        if (level + 1 < config.widths.size()) layers.addHalving(name + ".downsamplers.0.conv");
    }
    layers.addMiddle("encoder");
    layers.addOutput("encoder", 2 * config.latentChannels);
    if (config.hasQuantConvolutions) layers.addConvolution("quant_conv", 2 * config.latentChannels, 1);

    const auto run = [layers, config](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        const auto centre = [](const Tensor& bytes) { return bytes.to(at::kFloat) / 127.5 - 1; };
        const std::vector<Tensor> moments = layers.runOnFrames(weights, inputs.at("pixels"), centre).chunk(2, 1);
        return {{"mean", (moments[0] - config.shift) * config.scale},
                {"deviation", (moments[1].clamp(-30, 20) / 2).exp() * config.scale}};
    };
    return {{.name = "vae.encoder", .weights = layers.weights(), .reads = {"pixels"}, .run = run}};
}

Network vaeDecoder(const VaeConfig& config) {
    Layers layers(config.latentChannels, config.groups);
    if (config.hasQuantConvolutions) layers.addConvolution("post_quant_conv", config.latentChannels, 1);
    layers.addConvolution("decoder.conv_in", config.widths.back());
    layers.addMiddle("decoder");
    for (std::size_t level = 0; level < config.widths.size(); ++level) {
        const std::string name = "decoder.up_blocks." + std::to_string(level);
        for (std::int64_t block = 0; block <= config.blocksPerLevel; ++block) {
            layers.addResidualBlock(name + ".resnets." + std::to_string(block),
                                    config.widths[config.widths.size() - 1 - level]);
        }
        if (level + 1 < config.widths.size()) layers.addDoubling(name + ".upsamplers.0.conv");
    }
    layers.addOutput("decoder", 3);

    const auto run = [layers, config](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        const auto unscale = [&](const Tensor& latents) { return latents / config.scale + config.shift; };
        return {{"video", layers.runOnFrames(weights, inputs.at("latents"), unscale).clamp_(-1, 1)}};
    };
    return {{.name = "vae.decoder", .weights = layers.weights(), .reads = {"latents"}, .run = run}};
}

}  // namespace danlu::sd
