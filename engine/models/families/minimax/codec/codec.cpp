#include "models/families/minimax/codec/codec.h"

#include <ATen/CPUGeneratorImpl.h>

#include <cmath>

#include "models/diffusion/flow_objective.h"
#include "models/families/minimax/codec/audio_vae.h"
#include "models/families/minimax/codec/video_tiles.h"
#include "models/families/minimax/codec/video_vae.h"
#include "models/shared/noise.h"
#include "weights/checksum.h"

namespace danlu::minimax {
namespace {

/// The transformer places frames and sound on one time axis, at this rate.
constexpr double kFpsWithSound = 24;

Tensor drawFromMoments(const Tensor& moments_BCTHW, const Tensor& noise_BCTHW) {
    const std::vector<Tensor> halves = moments_BCTHW.chunk(2, 1);
    return at::addcmul(halves[0], halves[1].clamp(-30, 20).div_(2).exp_(), noise_BCTHW);
}

class PictureCodec final : public LatentCodec {
public:
    explicit PictureCodec(const ModelFiles& files)
        : m_configText(files.configOr(kVae, Json::object()).dump()),
          m_config(VideoVaeConfig::parse(files.configOr(kVae, Json::object()))),
          m_encoder{videoEncoder(m_config), files.weightsIfAny(kVae)},
          m_decoder{videoDecoder(m_config), m_encoder.weights} {}

    [[nodiscard]] const VideoVaeConfig& config() const { return m_config; }

    [[nodiscard]] std::string identity() const override {
        return checksumOf(m_configText + fingerprint(*m_encoder.weights));
    }

    [[nodiscard]] Shape latentShape(const Bucket& bucket) const override {
        return {m_config.latentChannels, latentFramesFor(bucket.frames), bucket.height / m_config.stride(),
                bucket.width / m_config.stride()};
    }

    [[nodiscard]] int latentFrameOf(int frame, const Geometry& /*geometry*/) const override {
        constexpr int kChunk = VideoVaeConfig::kChunkFrames;
        constexpr int kSpan = VideoVaeConfig::kFramesPerLatent;
        return frame / kChunk * VideoVaeConfig::kChunkLatents + (frame % kChunk + kSpan - 1) / kSpan;
    }

    [[nodiscard]] TensorMap encode(const Frames& clip, const Placement& placement) const override {
        const Tensor moments = encodeVideo(m_config, m_encoder, pixelsOf(clip), placement);
        // A clip's first latent has seen only its first frame, so it is that of the keyframe too.
        return {{"moments", moments[0]}, {kStartLatents, keyframeOf(moments.narrow(2, 0, 1))}};
    }

    [[nodiscard]] TensorMap placeholder(const Bucket& bucket) const override {
        Shape moments = latentShape(bucket);
        moments.front() *= 2;
        return {{"moments", at::empty(moments, at::kMeta)},
                {kStartLatents, at::empty(latentShape({1, bucket.height, bucket.width}), at::kMeta)}};
    }

    [[nodiscard]] Tensor latentsOf(std::span<const Example> examples, const Placement& placement) const override {
        const Tensor mean = examples.front().media.at("moments").chunk(2).front();
        const Tensor spread = drawNoiseForEach(examples, "posterior", mean.sizes(), placement.device);
        return m_config.statistics.normalise(drawFromMoments(upload(stackMedia(examples, "moments"), placement.device),
                                                             upload(spread, placement.device)));
    }

    [[nodiscard]] StartImage startImage() const override { return StartImage::Optional; }

    [[nodiscard]] TensorMap encodeStart(const Frames& image, int /*frames*/,
                                        const Placement& placement) const override {
        return {
            {kStartLatents, keyframeOf(encodeVideo(m_config, m_encoder, pixelsOf(image).narrow(2, 0, 1), placement))}};
    }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        // A CPU is slow at the narrow types.
        const Placement own{placement.device, placement.device.is_cpu() ? at::kFloat : placement.type};
        return decodeVideo(m_config, m_decoder, m_config.statistics.restore(latents), own)[0];
    }

private:
    /// The makers draw a keyframe with PyTorch's generator at one fixed seed, and round it to fp16.
    [[nodiscard]] Tensor keyframeOf(const Tensor& moments_BCTHW) const {
        constexpr std::uint64_t kKeyframeSeed = 42;
        Shape shape = moments_BCTHW.sizes().vec();
        shape[1] /= 2;
        if (moments_BCTHW.is_meta()) return standIn(shape, at::kFloat)[0];
        const Tensor noise = at::randn(shape, at::detail::createCPUGenerator(kKeyframeSeed));
        return m_config.statistics.normalise(drawFromMoments(moments_BCTHW, noise).to(at::kHalf).to(at::kFloat))[0];
    }

    std::string m_configText;
    VideoVaeConfig m_config;
    Component m_encoder;
    Component m_decoder;
};

class StereoCodec final : public SoundCodec {
public:
    explicit StereoCodec(const ModelFiles& files)
        : m_configText(files.configOr(kAudioVae, Json::object()).dump()),
          m_config(AudioVaeConfig::parse(files.configOr(kAudioVae, Json::object()))),
          m_encoder{audioEncoder(m_config), files.weightsIfAny(kAudioVae)},
          m_decoder{audioDecoder(m_config), m_encoder.weights} {}

    [[nodiscard]] std::string identity() const override {
        return checksumOf(m_configText + fingerprint(*m_encoder.weights));
    }

    [[nodiscard]] int rate() const override { return static_cast<int>(m_config.rate); }

    [[nodiscard]] std::int64_t samplesFor(int frames) const override {
        return latentShape(frames).back() * m_config.samplesPerLatent();
    }

    [[nodiscard]] Shape latentShape(int frames) const override {
        const double perSecond = static_cast<double>(m_config.rate) / static_cast<double>(m_config.samplesPerLatent());
        return {kChannels, m_config.latentChannels, std::llround(frames / kFpsWithSound * perSecond)};
    }

    [[nodiscard]] Tensor encode(const Tensor& sound, const Placement& placement) const override {
        const Tensor own = runStreamed(m_encoder, {TensorMap{{"sound", sound}}}, placement)[0].at("latents");
        return own.is_meta() ? own : m_config.statistics.normalise(own);
    }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        const TensorMap inputs{{"latents", m_config.statistics.restore(latents[0])}};
        return runStreamed(m_decoder, {inputs}, placement)[0].at("sound");
    }

private:
    std::string m_configText;
    AudioVaeConfig m_config;
    Component m_encoder;
    Component m_decoder;
};

}  // namespace

CodecChannels addCodecs(LatentDiffusion& roles) {
    // A token is 2 by 2 latents.
    constexpr int kLatentsPerToken = 2;
    auto pictures = std::make_unique<PictureCodec>(roles.files);
    roles.geometry = {.sideMultiple = kLatentsPerToken * static_cast<int>(pictures->config().stride()),
                      .frameStride = VideoVaeConfig::kChunkFrames,
                      .shortestClip = VideoVaeConfig::kTailFrames,
                      .fpsWithSound = kFpsWithSound};
    roles.soundCodec = std::make_unique<StereoCodec>(roles.files);
    const CodecChannels channels{pictures->config().latentChannels, roles.soundCodec->latentShape(1)[1]};
    roles.codec = std::move(pictures);
    return channels;
}

}  // namespace danlu::minimax
