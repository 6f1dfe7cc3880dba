#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "nn/unit.h"

namespace danlu::wan {

/// What the layers remember of a clip's earlier chunks. It lives for one clip, so no state is shared between clips or
/// threads, and it is keyed by name, so no layer can read another's frames.
struct VaeHistory {
    /// The first chunk is one frame, which is never resampled in time.
    bool isFirstChunk = true;
    TensorMap lastFrames;
};

/// A sequence of the VAE's layers, which declares their weights as it is built. It works on [1, C, T, H, W].
class VaeLayers {
public:
    explicit VaeLayers(std::int64_t inputChannels) : m_channels(inputChannels) {}

    /// `size` is 1 or 3, on all three axes.
    void addConvolution(const std::string& name, std::int64_t channels, std::int64_t size);
    void addNormAndActivation(const std::string& name);
    void addResidualBlock(const std::string& name, std::int64_t channels);
    void addMiddleBlock(const std::string& name);
    void addDownsampler(const std::string& name, bool inTime);
    void addUpsampler(const std::string& name, std::int64_t channels, bool inTime);

    /// A place between two layers.
    using Mark = std::ptrdiff_t;
    [[nodiscard]] Mark mark() const { return std::ssize(m_layers); }
    /// These add the input at `start` to the present output. The layers between have shrunk it by the strides, or have
    /// doubled its sides and multiplied its frames by `timeStride`.
    void addAveragingShortcut(Mark start, std::int64_t timeStride, std::int64_t sideStride);
    void addRepeatingShortcut(Mark start, std::int64_t timeStride);

    [[nodiscard]] const std::vector<WeightSpec>& weights() const { return m_weights; }

    /// Takes a clip's chunks in order.
    [[nodiscard]] Tensor run(const Weights& weights, Tensor chunk, VaeHistory& history) const;

private:
    using Layer = std::function<Tensor(const Weights&, const Tensor&, VaeHistory&)>;

    void addShortcut(Mark start, Layer shortcut);
    void addAttention(const std::string& name);
    void declare(std::string name, Shape shape);
    void declareConvolution(const std::string& name, const Shape& shape);

    std::int64_t m_channels;
    std::vector<WeightSpec> m_weights;
    std::vector<Layer> m_layers;
};

}  // namespace danlu::wan
