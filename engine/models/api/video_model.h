#pragma once

#include "dataset/media/frames.h"
#include "models/api/model.h"
#include "models/api/sound_codec.h"

namespace danlu {

/// The keys of [preview] that decide how a video is sampled. The size is one that the model accepts.
struct VideoSampling {
    int width = 0;
    int height = 0;
    int frames = 0;
    double fps = 0;
    int steps = 0;
    double guidance = 0;
    double shift = 0;
    std::uint64_t seed = 0;
    /// The value of `data.frame_interval`, or 0.
    int frameInterval = 0;
    /// Set if the expert for low noise has a guidance of its own.
    std::optional<double> lowNoiseGuidance;

    [[nodiscard]] Bucket size() const { return {frames, height, width}; }
};

/// The latents of a video, or the noise for them. `sound` is undefined for a model without sound.
struct Latents {
    /// [C, T, H, W], or a batch of those.
    Tensor picture;
    /// [2, C, T], or a batch of those.
    Tensor sound;
};

/// Whether a model's videos begin with a given picture.
enum class StartImage : std::uint8_t { Unused, Optional, Required };

/// Runs the trainable network and then Model::result(), however the engine has spread it.
using Denoise = std::function<TensorMap(TensorMap inputs, int expert)>;

/// A model that makes videos by removing noise, or pictures, which are videos of one frame.
class VideoModel : public Model {
public:
    [[nodiscard]] Medium medium() const override { return Medium::Video; }
    [[nodiscard]] TypedModel typed() const final { return this; }

    // Encoding. The identities change whenever the results would.
    [[nodiscard]] virtual std::string textIdentity() const = 0;
    [[nodiscard]] virtual std::string mediaIdentity() const = 0;
    [[nodiscard]] virtual std::vector<TensorMap> encodeTexts(std::span<const std::string> texts,
                                                             const Placement& placement) const = 0;
    [[nodiscard]] virtual TensorMap encodeMedia(const Frames& frames, const Placement& placement) const = 0;
    /// The latent frame that stands for this frame of a clip. Both count from 0.
    [[nodiscard]] virtual int latentFrameOf(int frame) const = 0;
    /// Null for a model without sound.
    [[nodiscard]] virtual const SoundCodec* soundCodec() const = 0;
    /// Whether a video that begins with a given picture needs its caption from `encodeTextsWithStart`.
    [[nodiscard]] virtual bool textsReadStart() const = 0;
    /// Each text has one picture, at the size of its video.
    [[nodiscard]] virtual std::vector<TensorMap> encodeTextsWithStart(std::span<const std::string> texts,
                                                                      std::span<const Frames> pictures,
                                                                      const Placement& placement) const = 0;

    // Sampling.
    [[nodiscard]] virtual Shape noiseShape(const Bucket& bucket) const = 0;
    [[nodiscard]] virtual StartImage startImage() const { return StartImage::Unused; }
    /// For a video of `frames` that begins with `image` and has its size. `sample` finds the result in its `prompt`.
    [[nodiscard]] virtual TensorMap encodeStart(const Frames& /*image*/, int /*frames*/,
                                                const Placement& /*placement*/) const {
        return {};
    }
    /// The noise is that of one video, and the result is a batch of one.
    [[nodiscard]] virtual Latents sample(const Denoise& denoise, const Latents& noise, const TensorMap& prompt,
                                         const TensorMap& negative, const VideoSampling& settings,
                                         const Placement& placement) const = 0;
    /// How often `sample` calls `denoise` in each of its steps.
    [[nodiscard]] virtual int passesPerStep(const VideoSampling& settings) const {
        return settings.guidance > 1 ? 2 : 1;
    }
    /// [3, T, H, W] in [-1, 1], on the host.
    [[nodiscard]] virtual Tensor decode(const Tensor& latents, const Placement& placement) const = 0;

    /// The noise for a video of this size, with that of its sound if the model has any. As drawNoise.
    [[nodiscard]] Latents noiseFor(const Bucket& size, const Random& random, at::Device device = at::kCPU) const;
};

}  // namespace danlu
