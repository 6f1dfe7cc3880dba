#include "models/families/wan/codec.h"

#include "models/families/wan/objective.h"
#include "models/shared/tiling.h"
#include "weights/checksum.h"

namespace danlu::wan {
namespace {

class Codec final : public LatentCodec {
public:
    Codec(const PipelineConfig& config, const ModelFiles& files)
        : m_config(config),
          m_decoder{vaeDecoder(config.vae), files.weightsIfAny(kVae)},
          m_imageEncoder{config.imageEncoder ? imageEncoder(*config.imageEncoder) : Network(),
                         files.weightsIfAny(kImageEncoder)} {
        for (const char* key : {kVae, kImageEncoder}) {
            if (files.has(key)) m_configTexts += files.config(key).dump();
        }
    }

    [[nodiscard]] std::string identity() const override {
        std::string identity = m_configTexts + fingerprint(*m_decoder.weights);
        if (readsStart()) identity += "start";
        if (m_imageEncoder.weights) identity += fingerprint(*m_imageEncoder.weights);
        return checksumOf(identity);
    }

    [[nodiscard]] Shape latentShape(const Bucket& bucket) const override {
        const VaeConfig& vae = m_config.vae;
        return {vae.latentChannels, (bucket.frames - 1) / vae.temporalStride + 1, bucket.height / vae.spatialStride,
                bucket.width / vae.spatialStride};
    }

    [[nodiscard]] TensorMap encode(const Frames& clip, const Placement& placement) const override {
        TensorMap encoded{{"latents", encodePixels(pixelsOf(clip), 0, placement)}};
        if (readsStart()) encoded.merge(encodeStart(clip, clip.count, placement));
        return encoded;
    }

    [[nodiscard]] TensorMap placeholder(const Bucket& bucket) const override {
        TensorMap media{{"latents", at::empty(latentShape(bucket), at::kMeta)}};
        if (readsStart()) media[kStartLatents] = at::empty(latentShape(bucket), at::kMeta);
        if (const auto& clip = m_config.imageEncoder)
            media[kStartFeatures] = at::empty({clip->tokens(), clip->width}, at::kMeta);
        return media;
    }

    [[nodiscard]] Tensor latentsOf(std::span<const Example> examples, const Placement& /*placement*/) const override {
        return stackMedia(examples, "latents");
    }

    [[nodiscard]] StartImage startImage() const override {
        if (readsStart()) return StartImage::Required;
        return m_config.kind.holdsFirstFrame ? StartImage::Optional : StartImage::Unused;
    }

    [[nodiscard]] TensorMap encodeStart(const Frames& image, int frames, const Placement& placement) const override {
        const Tensor picture = pixelsOf(image).narrow(2, 0, 1);
        const int blankFrames = m_config.kind.holdsFirstFrame ? 0 : frames - 1;
        TensorMap encoded{{kStartLatents, encodePixels(picture, blankFrames, placement)}};
        if (m_config.imageEncoder) {
            const TensorMap inputs{{"pixels", picture.squeeze(2)}};
            encoded[kStartFeatures] =
                runStreamed(m_imageEncoder, {inputs}, placement)[0].at("features")[0].to(placement.type);
        }
        return encoded;
    }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        return decodeWithinMemory(streamedDecoder(m_decoder, placement), latents, m_config.vae.spatialStride);
    }

private:
    [[nodiscard]] bool readsStart() const { return m_config.transformer.readsStartLatents(); }

    [[nodiscard]] Tensor encodePixels(const Tensor& pixels, int blankFrames, const Placement& placement) const {
        const Component encoder{vaeEncoder(m_config.vae, blankFrames), m_decoder.weights};
        return runStreamed(encoder, {TensorMap{{"pixels", pixels}}}, placement)[0].at("latents")[0];
    }

    PipelineConfig m_config;
    std::string m_configTexts;
    Component m_decoder;
    Component m_imageEncoder;
};

}  // namespace

std::unique_ptr<const LatentCodec> makeCodec(const PipelineConfig& config, const ModelFiles& files) {
    return std::make_unique<Codec>(config, files);
}

}  // namespace danlu::wan
