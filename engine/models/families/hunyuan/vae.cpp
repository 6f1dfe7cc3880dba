#include "models/families/hunyuan/vae.h"

#include "models/discovery/config_reader.h"
#include "nn/attention/attention.h"
#include "nn/linear.h"

namespace danlu::hunyuan {
namespace {

constexpr std::int64_t kLevels = 4;
constexpr std::int64_t kColours = 3;
constexpr double kEpsilon = 1e-6;

/// Between one level and the next, in either half: the first step leaves time alone.
std::int64_t temporalFactor(std::int64_t step) {
    return step == 0 ? 1 : 2;
}

/// Repeats the edges, and in time the first frame, so that no frame sees a later one.
Tensor convolve(const Weights& layer, Tensor x_BCTHW, const Shape& stride = {1, 1, 1}) {
    const std::int64_t reach = layer["weight"].size(2) / 2;
    if (reach > 0) x_BCTHW = at::replication_pad3d(x_BCTHW, {reach, reach, reach, reach, 2 * reach, 0});
    return at::conv3d(x_BCTHW, layer["weight"], layer["bias"], stride);
}

/// Its statistics span all frames, which is why tiles change the result.
Tensor groupNorm(const Weights& layer, const Tensor& x_BCTHW, std::int64_t groups) {
    return at::group_norm(x_BCTHW, groups, layer["weight"], layer["bias"], kEpsilon);
}

/// Each position attends to its own frame and those before it.
Tensor attendToPast(const Weights& weights, const Tensor& x_BCTHW, std::int64_t groups) {
    Pass pass;
    const Tensor tokens_BN1C =
        groupNorm(weights.in("group_norm"), x_BCTHW, groups).flatten(2).mT().contiguous().unsqueeze(2);
    const auto project = [&](const char* name, const Tensor& input) { return Linear(weights.in(name), pass)(input); };
    const Tensor key = project("to_k", tokens_BN1C);
    const Tensor value = project("to_v", tokens_BN1C);
    std::vector<Tensor> frames;
    std::int64_t seen = 0;
    for (const Tensor& query : project("to_q", tokens_BN1C).chunk(x_BCTHW.size(2), 1)) {
        seen += query.size(1);
        frames.push_back(attend(query, key.narrow(1, 0, seen), value.narrow(1, 0, seen), {}, pass));
    }
    return x_BCTHW + project("to_out.0", at::cat(frames, 1)).squeeze(2).mT().reshape(x_BCTHW.sizes());
}

/// The first frame stands for one frame at every level.
Tensor enlarge(const Tensor& x_BCTHW, std::int64_t temporal) {
    const Shape size{x_BCTHW.size(2) * temporal, x_BCTHW.size(3) * 2, x_BCTHW.size(4) * 2};
    return at::upsample_nearest3d(x_BCTHW, size).slice(2, temporal - 1);
}

/// Declares layers and their weights together, and makes one unit of them.
class Stack {
public:
    Stack(std::int64_t width, std::int64_t groups) : m_width(width), m_groups(groups) {}

    void addConvolution(const std::string& name, std::int64_t width, std::int64_t kernel = 3,
                        const Shape& stride = {1, 1, 1}) {
        declareLinear(m_weights, {name, {width, std::exchange(m_width, width), kernel, kernel, kernel}});
        m_layers.emplace_back(
            [=](const Weights& weights, Tensor x) { return convolve(weights.in(name), std::move(x), stride); });
    }

    void addEnlargement(const std::string& name, std::int64_t temporal) {
        m_layers.emplace_back([=](const Weights& /*weights*/, Tensor x) { return enlarge(x, temporal); });
        addConvolution(name, m_width);
    }

    void addResidualBlock(const std::string& name, std::int64_t width) {
        Stack branch(m_width, m_groups);
        branch.addActivation(name + ".norm1");
        branch.addConvolution(name + ".conv1.conv", width);
        branch.addActivation(name + ".norm2");
        branch.addConvolution(name + ".conv2.conv", width);
        Stack shortcut(m_width, m_groups);
        if (width != m_width) shortcut.addConvolution(name + ".conv_shortcut.conv", width, 1);
        for (const Stack* part : {&branch, &shortcut})
            std::ranges::copy(part->m_weights, std::back_inserter(m_weights));
        m_layers.emplace_back([=](const Weights& weights, Tensor x) {
            const Tensor change = branch.run(weights, x);
            return change.add_(shortcut.run(weights, std::move(x)));
        });
        m_width = width;
    }

    void addMiddle(const std::string& name) {
        addResidualBlock(name + ".resnets.0", m_width);
        const std::string attention = name + ".attentions.0";
        declareLinear(m_weights, {attention + ".group_norm", {m_width}});
        for (const char* layer : {".to_q", ".to_k", ".to_v", ".to_out.0"})
            declareLinear(m_weights, {attention + layer, {m_width, m_width}});
        m_layers.emplace_back([attention, groups = m_groups](const Weights& weights, Tensor x) {
            return attendToPast(weights.in(attention), x, groups);
        });
        addResidualBlock(name + ".resnets.1", m_width);
    }

    void addActivation(const std::string& norm) {
        declareLinear(m_weights, {norm, {m_width}});
        m_layers.emplace_back([norm, groups = m_groups](const Weights& weights, Tensor x) {
            Tensor normed = groupNorm(weights.in(norm), x, groups);
            return at::silu_(normed);
        });
    }

    /// The layers see input * factor + offset.
    [[nodiscard]] Unit unit(const std::string& input, double factor, double offset, const std::string& output) const {
        const auto runAll = [=, *this](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
            const at::ScalarType type = weights[m_weights.front().name].scalar_type();
            Tensor x = (inputs.at(input).to(at::kFloat) * factor).add_(offset).to(type).contiguous();
            return {{output, run(weights, std::move(x)).to(at::kFloat)}};
        };
        return {.name = "vae." + output, .weights = m_weights, .reads = {input}, .run = runAll};
    }

private:
    [[nodiscard]] Tensor run(const Weights& weights, Tensor x) const {
        for (const auto& layer : m_layers) x = layer(weights, std::move(x));
        return x;
    }

    std::int64_t m_width;
    std::int64_t m_groups;
    std::vector<WeightSpec> m_weights;
    /// Each takes its input over, and can free it early.
    std::vector<std::function<Tensor(const Weights&, Tensor)>> m_layers;
};

}  // namespace

VaeConfig VaeConfig::parse(const Json& config) {
    const ConfigReader reader(config, "HunyuanVideo VAE");
    VaeConfig parsed;
    parsed.widths = reader.sizes("block_out_channels", parsed.widths);
    parsed.blocksPerLevel = reader.size("layers_per_block", parsed.blocksPerLevel, 100);
    parsed.groups = reader.size("norm_num_groups", parsed.groups);
    parsed.latentChannels = reader.size("latent_channels", parsed.latentChannels);
    parsed.scale = reader.positive("scaling_factor", parsed.scale);
    reader.check("block_out_channels", parsed.widths.size() == kLevels);
    reader.check("norm_num_groups",
                 std::ranges::all_of(parsed.widths, [&](auto width) { return width % parsed.groups == 0; }));
    reader.expect("act_fn", "silu");
    reader.expect("mid_block_add_attention", true);
    reader.expect("spatial_compression_ratio", kSpatialStride);
    for (const char* key : {"temporal_compression_ratio", "time_compression_ratio"})
        reader.expect(key, kTemporalStride);
    return parsed;
}

Network vaeEncoder(const VaeConfig& config) {
    Stack stack(kColours, config.groups);
    stack.addConvolution("encoder.conv_in.conv", config.widths.front());
    for (std::int64_t level = 0; level < kLevels; ++level) {
        const std::string name = c10::str("encoder.down_blocks.", level);
        for (std::int64_t block = 0; block < config.blocksPerLevel; ++block) {
            stack.addResidualBlock(c10::str(name, ".resnets.", block), config.widths[level]);
        }
        if (level + 1 == kLevels) break;
        stack.addConvolution(name + ".downsamplers.0.conv.conv", config.widths[level], 3,
                             {temporalFactor(level), 2, 2});
    }
    stack.addMiddle("encoder.mid_block");
    stack.addActivation("encoder.conv_norm_out");
    stack.addConvolution("encoder.conv_out.conv", 2 * config.latentChannels);
    stack.addConvolution("quant_conv", 2 * config.latentChannels, 1);
    return {stack.unit("pixels", 1 / 127.5, -1, "moments")};
}

Network vaeDecoder(const VaeConfig& config) {
    Stack stack(config.latentChannels, config.groups);
    stack.addConvolution("post_quant_conv", config.latentChannels, 1);
    stack.addConvolution("decoder.conv_in.conv", config.widths.back());
    stack.addMiddle("decoder.mid_block");
    for (std::int64_t step = 0; step < kLevels; ++step) {
        const std::string name = c10::str("decoder.up_blocks.", step);
        for (std::int64_t block = 0; block <= config.blocksPerLevel; ++block) {
            stack.addResidualBlock(c10::str(name, ".resnets.", block), config.widths[kLevels - 1 - step]);
        }
        if (step + 1 < kLevels) stack.addEnlargement(name + ".upsamplers.0.conv.conv", temporalFactor(step));
    }
    stack.addActivation("decoder.conv_norm_out");
    stack.addConvolution("decoder.conv_out.conv", kColours);
    return {stack.unit("latents", 1 / config.scale, 0, "video")};
}

Tensor sampleLatents(const VaeConfig& config, const Tensor& moments_BCTHW, const Tensor& noise_BCTHW) {
    const std::vector<Tensor> moments = moments_BCTHW.chunk(2, 1);
    return at::addcmul(moments[0], moments[1].clamp(-30, 20).div_(2).exp_(), noise_BCTHW).mul_(config.scale);
}

}  // namespace danlu::hunyuan
