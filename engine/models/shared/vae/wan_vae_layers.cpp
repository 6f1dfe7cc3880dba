#include "models/shared/vae/wan_vae_layers.h"

#include <cmath>

namespace danlu::wan {
namespace {

constexpr std::int64_t kChannel = 1;
constexpr std::int64_t kTime = 2;
constexpr double kSmallestNorm = 1e-12;

Tensor withBlankFramesBefore(const Tensor& input, std::int64_t frames) {
    return at::constant_pad_nd(input, {0, 0, 0, 0, frames, 0});
}

/// A copy, since a view would keep the whole chunk alive.
Tensor lastFrames(const Tensor& input, std::int64_t frames) {
    return input.narrow(kTime, -frames, frames).clone();
}

/// Each output frame sees its own and earlier input frames; before the clip there are zeros.
Tensor convolveCausally(const Weights& weights, const std::string& name, const Tensor& input, VaeHistory& history) {
    const Tensor& kernel = weights.in(name)["weight"];
    const auto convolve = [&](const Tensor& frames, const Tensor& taps) {
        return at::conv3d(frames, taps, weights.in(name)["bias"], 1, {0, kernel.size(3) / 2, kernel.size(4) / 2});
    };
    const std::int64_t reach = kernel.size(kTime) - 1;
    if (reach == 0) return convolve(input, kernel);

    Tensor& earlier = history.lastFrames[name];
    if (history.isFirstChunk) {
        // The other taps would meet only zeros. Leaving them out saves two thirds of the work on an image.
        earlier = withBlankFramesBefore(input, reach - 1);
        return convolve(input, kernel.narrow(kTime, -1, 1));
    }
    const Tensor frames = earlier.defined() ? at::cat({earlier, input}, kTime) : withBlankFramesBefore(input, reach);
    earlier = lastFrames(frames, reach);
    return convolve(frames, kernel);
}

Tensor convolveEachFrame(const Weights& weights, const Tensor& input, std::int64_t stride, std::int64_t padding) {
    return at::conv3d(input, weights["weight"].unsqueeze(kTime), weights["bias"], {1, stride, stride},
                      {0, padding, padding});
}

/// RMS norm over the channels.
Tensor normalise(const Weights& weights, const Tensor& input) {
    const Tensor length = input.square().sum(kChannel, /*keepdim=*/true).sqrt_().clamp_min_(kSmallestNorm);
    const Tensor gain = weights["gamma"].view({-1, 1, 1, 1}) * std::sqrt(static_cast<double>(input.size(kChannel)));
    return (input / length).mul_(gain);
}

Tensor normaliseAndActivate(const Weights& weights, const Tensor& input) {
    Tensor normalised = normalise(weights, input);
    return at::silu_(normalised);
}

/// One head, over the pixels of each frame.
Tensor attendWithinFrames(const Weights& weights, const Tensor& input) {
    const Tensor joined = convolveEachFrame(weights.in("to_qkv"), normalise(weights.in("norm"), input), 1, 0);
    const std::vector<Tensor> parts_BTPC = joined.flatten(3).permute({0, 2, 3, 1}).contiguous().chunk(3, -1);
    const Tensor mixed_BTPC = at::scaled_dot_product_attention(parts_BTPC[0], parts_BTPC[1], parts_BTPC[2]);
    return input + convolveEachFrame(weights.in("proj"), mixed_BTPC.permute({0, 3, 1, 2}).reshape_as(input), 1, 0);
}

Tensor halveTime(const Weights& weights, const std::string& name, const Tensor& input, VaeHistory& history) {
    const Tensor earlier = std::exchange(history.lastFrames[name], lastFrames(input, 1));
    if (history.isFirstChunk) return input;
    return at::conv3d(at::cat({earlier, input}, kTime), weights.in(name)["weight"], weights.in(name)["bias"],
                      {2, 1, 1});
}

/// The two halves of the convolution's channels become alternating frames.
Tensor doubleTime(const Weights& weights, const std::string& name, const Tensor& input, VaeHistory& history) {
    if (history.isFirstChunk) return input;
    const Tensor doubled = convolveCausally(weights, name, input, history);
    return at::stack(doubled.chunk(2, kChannel), kTime + 1).flatten(kTime, kTime + 1);
}

}  // namespace

void VaeLayers::declare(std::string name, Shape shape) {
    m_weights.push_back({.name = std::move(name), .shape = std::move(shape), .fullPrecision = true});
}

void VaeLayers::declareConvolution(const std::string& name, const Shape& shape) {
    declare(name + ".weight", shape);
    declare(name + ".bias", {shape.front()});
}

void VaeLayers::addConvolution(const std::string& name, std::int64_t channels, std::int64_t size) {
    declareConvolution(name, {channels, m_channels, size, size, size});
    m_channels = channels;
    m_layers.emplace_back([=](const Weights& weights, const Tensor& input, VaeHistory& history) {
        return convolveCausally(weights, name, input, history);
    });
}

void VaeLayers::addNormAndActivation(const std::string& name) {
    declare(name + ".gamma", {m_channels, 1, 1, 1});
    m_layers.emplace_back([=](const Weights& weights, const Tensor& input, VaeHistory& /*history*/) {
        return normaliseAndActivate(weights.in(name), input);
    });
}

void VaeLayers::addResidualBlock(const std::string& name, std::int64_t channels) {
    declare(name + ".norm1.gamma", {m_channels, 1, 1, 1});
    declareConvolution(name + ".conv1", {channels, m_channels, 3, 3, 3});
    declare(name + ".norm2.gamma", {channels, 1, 1, 1});
    declareConvolution(name + ".conv2", {channels, channels, 3, 3, 3});
    const bool changesWidth = channels != m_channels;
    if (changesWidth) declareConvolution(name + ".conv_shortcut", {channels, m_channels, 1, 1, 1});
    m_channels = channels;
    m_layers.emplace_back([=](const Weights& weights, const Tensor& input, VaeHistory& history) {
        Tensor hidden = normaliseAndActivate(weights.in(name + ".norm1"), input);
        hidden = convolveCausally(weights, name + ".conv1", hidden, history);
        hidden = normaliseAndActivate(weights.in(name + ".norm2"), hidden);
        hidden = convolveCausally(weights, name + ".conv2", hidden, history);
        return hidden.add_(changesWidth ? convolveCausally(weights, name + ".conv_shortcut", input, history) : input);
    });
}

void VaeLayers::addAttention(const std::string& name) {
    declare(name + ".norm.gamma", {m_channels, 1, 1});
    declareConvolution(name + ".to_qkv", {3 * m_channels, m_channels, 1, 1});
    declareConvolution(name + ".proj", {m_channels, m_channels, 1, 1});
    m_layers.emplace_back([=](const Weights& weights, const Tensor& input, VaeHistory& /*history*/) {
        return attendWithinFrames(weights.in(name), input);
    });
}

void VaeLayers::addMiddleBlock(const std::string& name) {
    addResidualBlock(name + ".resnets.0", m_channels);
    addAttention(name + ".attentions.0");
    addResidualBlock(name + ".resnets.1", m_channels);
}

void VaeLayers::addDownsampler(const std::string& name, bool inTime) {
    declareConvolution(name + ".resample.1", {m_channels, m_channels, 3, 3});
    if (inTime) declareConvolution(name + ".time_conv", {m_channels, m_channels, 3, 1, 1});
    m_layers.emplace_back([=](const Weights& weights, const Tensor& input, VaeHistory& history) {
        const Tensor padded = at::constant_pad_nd(input, {0, 1, 0, 1});
        const Tensor smaller = convolveEachFrame(weights.in(name + ".resample.1"), padded, 2, 0);
        return inTime ? halveTime(weights, name + ".time_conv", smaller, history) : smaller;
    });
}

void VaeLayers::addUpsampler(const std::string& name, std::int64_t channels, bool inTime) {
    if (inTime) declareConvolution(name + ".time_conv", {2 * m_channels, m_channels, 3, 1, 1});
    declareConvolution(name + ".resample.1", {channels, m_channels, 3, 3});
    m_channels = channels;
    m_layers.emplace_back([=](const Weights& weights, const Tensor& input, VaeHistory& history) {
        const Tensor frames = inTime ? doubleTime(weights, name + ".time_conv", input, history) : input;
        const Tensor larger =
            at::upsample_nearest3d(frames, {frames.size(kTime), 2 * frames.size(3), 2 * frames.size(4)});
        return convolveEachFrame(weights.in(name + ".resample.1"), larger, 1, 1);
    });
}

void VaeLayers::addShortcut(Mark start, Layer shortcut) {
    const std::vector<Layer> bypassed(m_layers.begin() + start, m_layers.end());
    m_layers.resize(start);
    m_layers.emplace_back(
        [bypassed, shortcut = std::move(shortcut)](const Weights& weights, const Tensor& input, VaeHistory& history) {
            Tensor output = input;
            for (const Layer& layer : bypassed) output = layer(weights, output, history);
            return output.add_(shortcut(weights, input, history));
        });
}

void VaeLayers::addAveragingShortcut(Mark start, std::int64_t timeStride, std::int64_t sideStride) {
    addShortcut(
        start, [=, channels = m_channels](const Weights& /*weights*/, const Tensor& input, VaeHistory& history) {
            const Tensor frames = history.isFirstChunk ? withBlankFramesBefore(input, timeStride - 1) : input;
            const Tensor cells =
                frames.unflatten(4, {-1, sideStride}).unflatten(3, {-1, sideStride}).unflatten(kTime, {-1, timeStride});
            return cells.permute({0, 1, 3, 5, 7, 2, 4, 6}).flatten(1, 4).unflatten(kChannel, {channels, -1}).mean(2);
        });
}

void VaeLayers::addRepeatingShortcut(Mark start, std::int64_t timeStride) {
    addShortcut(start,
                [=, channels = m_channels](const Weights& /*weights*/, const Tensor& input, VaeHistory& history) {
                    const std::int64_t repeats = channels * timeStride * 4 / input.size(kChannel);
                    const Tensor repeated = input.unsqueeze(2).expand({-1, -1, repeats, -1, -1, -1}).flatten(1, 2);
                    const Tensor cells =
                        repeated.unflatten(kChannel, {channels, timeStride, 2, 2}).permute({0, 1, 5, 2, 6, 3, 7, 4});
                    const Tensor frames = cells.flatten(6).flatten(4, 5).flatten(2, 3);
                    return history.isFirstChunk ? frames.narrow(kTime, -1, 1) : frames;
                });
}

Tensor VaeLayers::run(const Weights& weights, Tensor chunk, VaeHistory& history) const {
    for (const Layer& layer : m_layers) chunk = layer(weights, chunk, history);
    history.isFirstChunk = false;
    return chunk;
}

}  // namespace danlu::wan
