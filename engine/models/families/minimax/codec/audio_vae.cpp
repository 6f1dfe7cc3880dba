#include "models/families/minimax/codec/audio_vae.h"

#include <array>
#include <cmath>
#include <limits>

#include "nn/linear.h"

namespace danlu::minimax {
namespace {

constexpr auto kSnakeDilations = std::to_array<std::int64_t>({1, 3, 9});
/// Of the low-pass filters around each of the decoder's activations.
constexpr std::int64_t kFilterTaps = 12;

/// Collects the weights of one half.
class SoundLayers {
public:
    explicit SoundLayers(const AudioVaeConfig& config) : m_hasPlainWeights(config.hasPlainWeights) {}

    void add(const std::string& name, Shape shape) {
        m_weights.push_back({.name = name, .shape = std::move(shape), .fullPrecision = true});
    }

    void addWithBias(const std::string& name, Shape shape) {
        declareLinear(m_weights, {.name = name, .shape = std::move(shape), .fullPrecision = true});
    }

    /// A convolution with weight normalisation, and a bias of so many channels unless that is 0.
    void addNormalised(const std::string& name, const Shape& shape, std::int64_t biases) {
        add(name + (m_hasPlainWeights ? ".weight" : ".weight_v"), shape);
        if (!m_hasPlainWeights) add(name + ".weight_g", {shape.front(), 1, 1});
        if (biases > 0) add(name + ".bias", {biases});
    }

    void addFilteredSnake(const std::string& name, std::int64_t width) {
        for (const char* vector : {".act.alpha", ".act.beta"}) add(name + vector, {width});
        for (const char* filter : {".upsample.filter", ".downsample.lowpass.filter"})
            add(name + filter, {1, 1, kFilterTaps});
    }

    [[nodiscard]] Network network(const std::string& input, const std::string& output,
                                  const std::function<Tensor(const Weights&, const Tensor&)>& compute) const {
        const auto run = [=](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
            return {{output, compute(weights, inputs.at(input))}};
        };
        return {{.name = "audio_vae." + output, .weights = m_weights, .reads = {input}, .run = run}};
    }

private:
    bool m_hasPlainWeights;
    std::vector<WeightSpec> m_weights;
};

Tensor soundKernelOf(const Weights& layer) {
    if (Tensor plain = layer.optional("weight"); plain.defined()) return plain;
    const Tensor& direction = layer["weight_v"];
    return direction * (layer["weight_g"] / direction.square().sum({1, 2}, /*keepdim=*/true).sqrt());
}

/// Keeps the length.
Tensor convolveSound(const Weights& layer, const Tensor& x_BCT, std::int64_t dilation = 1) {
    const Tensor kernel = soundKernelOf(layer);
    return at::conv1d(x_BCT, kernel, layer.optional("bias"), 1, kernel.size(2) / 2 * dilation, dilation);
}

Tensor snakeWave(const Tensor& x, const Tensor& frequency, const Tensor& divisor) {
    return at::addcmul(x, (x * frequency).sin_().square_(), (divisor + 1e-9).reciprocal());
}

Tensor plainSnake(const Weights& layer, const Tensor& x_BCT) {
    return snakeWave(x_BCT, layer["alpha"], layer["alpha"]);
}

/// At twice the rate, so that the overtones that it makes can be filtered out.
Tensor filteredSnake(const Weights& layer, const Tensor& x_BCT) {
    constexpr std::int64_t kReach = kFilterTaps / 2 - 1;
    const auto perChannel = [&](const char* name) { return layer[name].exp().unsqueeze(1); };
    // All channels have the same filter.
    const Tensor rows = at::replication_pad1d(x_BCT, {kReach, kReach}).flatten(0, 1).unsqueeze(1);
    const Tensor doubled = at::conv_transpose1d(rows, 2 * layer["upsample.filter"], {}, 2)
                               .narrow(2, 3 * kReach, 2 * x_BCT.size(2))
                               .reshape({x_BCT.size(0), x_BCT.size(1), -1});
    const Tensor waved = snakeWave(doubled, perChannel("act.alpha"), perChannel("act.beta"));
    return at::conv1d(at::replication_pad1d(waved, {kReach, kReach + 1}).flatten(0, 1).unsqueeze(1),
                      layer["downsample.lowpass.filter"], {}, 2)
        .reshape(x_BCT.sizes());
}

/// Causal attention whose heads are averaged, and then each head's neighbouring channels.
Tensor attendAndNarrow(const AudioVaeConfig& config, const Weights& attention, const Tensor& x_BTC) {
    const Tensor bias = at::cat({attention["q_bias"], attention["zero_k_bias"], attention["v_bias"]});
    const std::vector<Tensor> parts_BHTD = at::linear(x_BTC, attention["qkv.weight"], bias)
                                               .unflatten(2, {3, config.heads, -1})
                                               .permute({2, 0, 3, 1, 4})
                                               .unbind(0);
    const std::int64_t length = x_BTC.size(1);
    const Tensor future = at::full({length, length}, -std::numeric_limits<float>::infinity(), x_BTC.options()).triu(1);
    const Tensor scores = at::matmul(parts_BHTD[0], parts_BHTD[1].mT()) / std::sqrt(parts_BHTD[0].size(3));
    const Tensor mixed = at::matmul((scores + future).softmax(-1), parts_BHTD[2]);
    return mixed.mean(1).unflatten(2, {config.latentChannels, -1}).mean(3);
}

/// From the trunk's width to that of the latents.
Tensor narrowTrunk(const AudioVaeConfig& config, const Weights& block, const Tensor& trunk_BTC) {
    const auto normed = [&](const std::string& name, const Tensor& x) {
        return at::layer_norm(x, {x.size(2)}, block[name + ".weight"], block[name + ".bias"]);
    };
    const auto projected = [&](const std::string& name, const Tensor& x) {
        return at::linear(x, block[name + ".weight"], block[name + ".bias"]);
    };
    const Tensor narrow = projected("proj", normed("norm3", trunk_BTC)) +
                          projected("attn.proj", attendAndNarrow(config, block.in("attn"), normed("norm1", trunk_BTC)));
    const Tensor inner = normed("mlp.norm", normed("norm2", narrow));
    return narrow + projected("mlp.w2", at::gelu(projected("mlp.w0", inner), "tanh") * projected("mlp.w1", inner));
}

Tensor encodeSound(const AudioVaeConfig& config, const Weights& weights, const Tensor& sound_BS) {
    int index = 0;
    const auto next = [&] { return weights.in(c10::str("encoder.block.", index++)); };
    Tensor x = convolveSound(next(), sound_BS.unsqueeze(1));
    for (const std::int64_t stride : config.encoderStrides) {
        const Weights stage = next().in("block");
        for (int unit = 0; const std::int64_t dilation : kSnakeDilations) {
            const Weights own = stage.in(c10::str(unit++, ".block"));
            const Tensor wide = convolveSound(own.in("1"), plainSnake(own.in("0"), x), dilation);
            x = x + convolveSound(own.in("3"), plainSnake(own.in("2"), wide));
        }
        x = at::conv1d(plainSnake(stage.in("3"), x), soundKernelOf(stage.in("4")), stage["4.bias"], stride,
                       (stride + 1) / 2);
    }
    x = plainSnake(next(), x);
    x = convolveSound(next(), x);
    return convolveSound(weights.in("mean_proj"), narrowTrunk(config, weights.in("pre_block"), x.mT()).mT());
}

Tensor runSoundBranch(const Weights& branch, const Shape& dilations, Tensor x) {
    for (std::size_t pair = 0; pair < dilations.size(); ++pair) {
        const Tensor wide =
            convolveSound(branch.in(c10::str("convs1.", pair)),
                          filteredSnake(branch.in(c10::str("activations.", 2 * pair)), x), dilations[pair]);
        x = x + convolveSound(branch.in(c10::str("convs2.", pair)),
                              filteredSnake(branch.in(c10::str("activations.", 2 * pair + 1)), wide));
    }
    return x;
}

Tensor decodeToSound(const AudioVaeConfig& config, const Weights& weights, const Tensor& latents_BCT) {
    const Weights decoder = weights.in("decoder");
    Tensor x = convolveSound(decoder.in("conv_pre"), convolveSound(weights.in("dec_in_proj"), latents_BCT));
    int branch = 0;
    for (std::size_t stage = 0; stage < config.decoderStrides.size(); ++stage) {
        const Weights rise = decoder.in(c10::str("ups.", stage, ".0"));
        const std::int64_t stride = config.decoderStrides[stage];
        x = at::conv_transpose1d(x, soundKernelOf(rise), rise["bias"], stride,
                                 (config.decoderKernels[stage] - stride) / 2);
        const Tensor sum = at::zeros_like(x);
        for (const Shape& dilations : config.branchDilations)
            sum.add_(runSoundBranch(decoder.in(c10::str("resblocks.", branch++)), dilations, x));
        x = sum.div_(std::ssize(config.branchDilations));
    }
    return convolveSound(decoder.in("conv_post"), filteredSnake(decoder.in("activation_post"), x))
        .squeeze(1)
        .clamp(-1, 1);
}

}  // namespace

Network audioEncoder(const AudioVaeConfig& config) {
    SoundLayers layers(config);
    int index = 0;
    const auto next = [&] { return c10::str("encoder.block.", index++); };
    std::int64_t width = config.encoderWidth;
    layers.addNormalised(next(), {width, 1, 7}, width);
    for (const std::int64_t stride : config.encoderStrides) {
        const std::string stage = next() + ".block.";
        for (std::size_t unit = 0; unit < kSnakeDilations.size(); ++unit) {
            const std::string own = c10::str(stage, unit, ".block.");
            for (const char* snake : {"0.alpha", "2.alpha"}) layers.add(own + snake, {1, width, 1});
            layers.addNormalised(own + "1", {width, width, 7}, width);
            layers.addNormalised(own + "3", {width, width, 1}, width);
        }
        layers.add(stage + "3.alpha", {1, width, 1});
        layers.addNormalised(stage + "4", {2 * width, width, 2 * stride}, 2 * width);
        width *= 2;
    }
    const std::int64_t trunk = config.trunkWidth;
    const std::int64_t channels = config.latentChannels;
    layers.add(next() + ".alpha", {1, width, 1});
    layers.addNormalised(next(), {trunk, width, 3}, trunk);

    const std::string block = "pre_block.";
    layers.add(block + "attn.qkv.weight", {3 * trunk, trunk});
    for (const char* bias : {"attn.q_bias", "attn.zero_k_bias", "attn.v_bias"}) layers.add(block + bias, {trunk});
    for (const char* norm : {"norm1", "norm3"}) layers.addWithBias(block + norm, {trunk});
    for (const char* norm : {"norm2", "mlp.norm"}) layers.addWithBias(block + norm, {channels});
    layers.addWithBias(block + "proj", {channels, trunk});
    layers.addWithBias(block + "attn.proj", {channels, channels});
    for (const char* wide : {"mlp.w0", "mlp.w1"}) layers.addWithBias(block + wide, {2 * channels, channels});
    layers.addWithBias(block + "mlp.w2", {channels, 2 * channels});
    layers.addWithBias("mean_proj", {channels, channels, 1});
    return layers.network("sound", "latents", std::bind_front(encodeSound, config));
}

Network audioDecoder(const AudioVaeConfig& config) {
    SoundLayers layers(config);
    std::int64_t width = config.decoderWidth;
    layers.addWithBias("dec_in_proj", {config.trunkWidth, config.latentChannels, 1});
    layers.addNormalised("decoder.conv_pre", {width, config.trunkWidth, 7}, width);
    int index = 0;
    for (std::size_t stage = 0; stage < config.decoderKernels.size(); ++stage) {
        layers.addNormalised(c10::str("decoder.ups.", stage, ".0"), {width, width / 2, config.decoderKernels[stage]},
                             width / 2);
        width /= 2;
        for (std::size_t branch = 0; branch < config.branchKernels.size(); ++branch) {
            const std::string name = c10::str("decoder.resblocks.", index++);
            for (std::size_t each = 0; each < 2 * config.branchDilations[branch].size(); ++each) {
                layers.addFilteredSnake(c10::str(name, ".activations.", each), width);
                layers.addNormalised(c10::str(name, ".convs", each % 2 + 1, ".", each / 2),
                                     {width, width, config.branchKernels[branch]}, width);
            }
        }
    }
    layers.addFilteredSnake("decoder.activation_post", width);
    layers.addNormalised("decoder.conv_post", {1, width, 7}, 0);
    return layers.network("latents", "sound", std::bind_front(decodeToSound, config));
}

}  // namespace danlu::minimax
