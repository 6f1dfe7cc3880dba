#pragma once

#include "models/api/video_model.h"

// The roles that a LatentDiffusionModel consists of. Their functions may be called from several threads. In an outline
// they have no weights or tokenizers, and serve only on the meta device.

namespace danlu {

/// What the roles that are classes have in common: they are held by pointer, and never copied.
class ModelRole {
public:
    ModelRole() = default;
    virtual ~ModelRole() = default;
    ModelRole(const ModelRole&) = delete;
    ModelRole& operator=(const ModelRole&) = delete;
};

/// From a caption to Example::text.
class TextEncoder : public ModelRole {
public:
    /// Changes whenever the results would.
    [[nodiscard]] virtual std::string identity() const = 0;
    /// Empty without a tokenizer.
    [[nodiscard]] virtual std::optional<CaptionLength> measure(const std::string& caption) const = 0;
    /// The results are on the host.
    [[nodiscard]] virtual std::vector<TensorMap> encode(std::span<const std::string> texts,
                                                        const Placement& placement) const = 0;
    /// What `encode` would return for the longest of these, on the meta device.
    [[nodiscard]] virtual TensorMap placeholder(std::span<const std::string> texts) const = 0;

    /// These two are VideoModel::textsReadStart and VideoModel::encodeTextsWithStart.
    [[nodiscard]] virtual bool readsStart() const { return false; }
    [[nodiscard]] virtual std::vector<TensorMap> encodeWithStart(std::span<const std::string> texts,
                                                                 std::span<const Frames> /*pictures*/,
                                                                 const Placement& placement) const {
        return encode(texts, placement);
    }
    /// What `encodeWithStart` adds to a caption for a picture of this size, on the meta device.
    [[nodiscard]] virtual TensorMap startPlaceholder(const Bucket& /*bucket*/) const { return {}; }
};

/// Between pixels and latents: the VAE, and any other network that looks at the pictures.
class LatentCodec : public ModelRole {
public:
    /// Changes whenever the results would.
    [[nodiscard]] virtual std::string identity() const = 0;
    /// [C, T, H, W]
    [[nodiscard]] virtual Shape latentShape(const Bucket& bucket) const = 0;
    /// As VideoModel::latentFrameOf. By default the first frame is alone, and each later latent has a stride of frames.
    [[nodiscard]] virtual int latentFrameOf(int frame, const Geometry& geometry) const {
        return (frame + geometry.frameStride - 1) / geometry.frameStride;
    }

    /// Example::media, on the host.
    [[nodiscard]] virtual TensorMap encode(const Frames& clip, const Placement& placement) const = 0;
    /// What `encode` would return, on the meta device.
    [[nodiscard]] virtual TensorMap placeholder(const Bucket& bucket) const = 0;
    /// The clean latents to train on, [B, C, T, H, W], on the host or the device. A codec that keeps a posterior draws
    /// from it here.
    [[nodiscard]] virtual Tensor latentsOf(std::span<const Example> examples, const Placement& placement) const = 0;

    [[nodiscard]] virtual StartImage startImage() const { return StartImage::Unused; }
    /// As VideoModel::encodeStart.
    [[nodiscard]] virtual TensorMap encodeStart(const Frames& /*image*/, int /*frames*/,
                                                const Placement& /*placement*/) const {
        return {};
    }
    /// [3, T, H, W] in [-1, 1], on the host.
    [[nodiscard]] virtual Tensor decode(const Tensor& latents, const Placement& placement) const = 0;
};

/// One tensor of every example's media, [B, ...].
inline Tensor stackMedia(std::span<const Example> examples, const std::string& name) {
    std::vector<Tensor> parts;
    for (const Example& example : examples) parts.push_back(example.media.at(name));
    return at::stack(parts);
}

/// The network that is trained. The flags are those of Model.
struct Denoiser {
    Component component;
    std::vector<Expert> experts{Expert{}};
    /// For one sample with latents of this shape.
    std::function<Workload(const Shape& latents)> workload;
    bool splitsSequence = true;
    bool overflowsFp16 = false;
    bool suffersAtFourBits = false;
    bool hasNullCaption = false;
    std::optional<HubFiles> helperLora;
    std::string turboTwin;
};

/// What the denoiser learns to predict, and how sampling follows its predictions from noise to clean latents. The
/// functions that Model and VideoModel have too mean the same here.
class Objective : public ModelRole {
public:
    [[nodiscard]] virtual Unit loss() const = 0;
    [[nodiscard]] virtual int expertFor(double /*sigma*/) const { return 0; }
    /// What the denoiser and the loss read. Both are batches, and the noise is on the host.
    [[nodiscard]] virtual TensorMap trainingInputs(const Latents& clean, const Latents& noise,
                                                   std::span<const Example> examples,
                                                   const Placement& placement) const = 0;

    [[nodiscard]] virtual Unit result() const = 0;
    [[nodiscard]] virtual Latents sample(const Denoise& denoise, const Latents& noise, const TensorMap& prompt,
                                         const TensorMap& negative, const VideoSampling& settings,
                                         const Placement& placement) const = 0;
    [[nodiscard]] virtual int passesPerStep(const VideoSampling& settings) const {
        return settings.guidance > 1 ? 2 : 1;
    }
};

/// How other tools name the denoiser's adapters. The defaults suit a network that has its makers' own names.
struct AdapterNames {
    /// As Model::adapterName. ComfyUI and diffusers both take this prefix.
    std::function<std::string(const std::string& module)> ofModule = [](const std::string& module) {
        return "diffusion_model." + module;
    };
    /// As Model::toAdapterFile and Model::fromAdapterFile.
    std::function<TensorMap(TensorMap)> toFile = [](TensorMap tensors) { return tensors; };
    std::function<TensorMap(TensorMap)> fromFile = [](TensorMap tensors) { return tensors; };
};

/// A transformer whose tokens all attend to each other, as far as its cost goes.
struct TransformerSize {
    /// The numbers of the latents that make one token.
    std::int64_t patchWidth = 0;
    std::int64_t width = 0;
    std::int64_t heads = 0;
    std::int64_t blocks = 0;
    /// Of the feed-forward.
    std::int64_t hiddenWidth = 0;
    /// The matrices of width by width that a token meets in a block: 4 for self-attention, and 2 more for
    /// cross-attention.
    std::int64_t squareMatrices = 4;

    /// Serves as Denoiser::workload.
    Workload operator()(const Shape& latents) const {
        const double tokens = static_cast<double>(c10::multiply_integers(latents)) / static_cast<double>(patchWidth);
        const double perColumn = tokens * static_cast<double>(2 * width * blocks);
        return {perColumn * static_cast<double>(squareMatrices * width + 2 * hiddenWidth), perColumn * 2 * tokens,
                static_cast<int>(heads)};
    }
};

}  // namespace danlu
