#include "models/families/hunyuan/pipeline.h"

#include "models/diffusion/latent_diffusion.h"
#include "models/families/hunyuan/defaults.h"
#include "models/families/hunyuan/files.h"
#include "models/families/hunyuan/lora_files.h"
#include "models/families/hunyuan/objective.h"
#include "models/families/hunyuan/text_encoders.h"
#include "models/families/hunyuan/vae.h"
#include "models/families/hunyuan/vae_tiles.h"
#include "models/shared/noise.h"
#include "weights/checksum.h"

namespace danlu::hunyuan {
namespace {

/// A clip becomes the "moments" of its posterior, from which each step draws anew.
class Codec final : public LatentCodec {
public:
    Codec(const Json& config, const ModelFiles& files)
        : m_configText(config.dump()),
          m_config(VaeConfig::parse(config)),
          m_encoder{vaeEncoder(m_config), files.weightsIfAny(kVae)},
          m_decoder{vaeDecoder(m_config), m_encoder.weights} {}

    [[nodiscard]] std::string identity() const override {
        return checksumOf(m_configText + fingerprint(*m_encoder.weights));
    }

    [[nodiscard]] Shape latentShape(const Bucket& bucket) const override {
        return {m_config.latentChannels, (bucket.frames - 1) / VaeConfig::kTemporalStride + 1,
                bucket.height / VaeConfig::kSpatialStride, bucket.width / VaeConfig::kSpatialStride};
    }

    [[nodiscard]] TensorMap encode(const Frames& clip, const Placement& placement) const override {
        return {{"moments", encodeTiled(m_encoder, pixelsOf(clip), {}, vaePlacement(placement))[0]}};
    }

    [[nodiscard]] TensorMap placeholder(const Bucket& bucket) const override {
        Shape moments = latentShape(bucket);
        moments.front() *= 2;
        return {{"moments", at::empty(moments, at::kMeta)}};
    }

    [[nodiscard]] Tensor latentsOf(std::span<const Example> examples, const Placement& placement) const override {
        const Tensor mean = examples.front().media.at("moments").chunk(2).front();
        const Tensor spread = drawNoiseForEach(examples, "posterior", mean.sizes(), placement.device);
        return sampleLatents(m_config, upload(stackMedia(examples, "moments"), placement.device),
                             upload(spread, placement.device));
    }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        const Tensor video = decodeTiled(m_decoder, latents, {}, vaePlacement(placement))[0];
        return placement.device.is_meta() ? video : video.clamp_(-1, 1);
    }

private:
    /// The makers run the VAE in fp16, which keeps three more bits of a picture than bf16. A CPU is slow at both.
    static Placement vaePlacement(const Placement& job) {
        return {job.device, job.type == at::kFloat || job.device.is_cpu() ? at::kFloat : at::kHalf};
    }

    std::string m_configText;
    VaeConfig m_config;
    Component m_encoder;
    Component m_decoder;
};

Denoiser denoiserOf(const DitConfig& config, const ModelFiles& files) {
    return {.component = {dit(config), files.weightsIfAny(kTransformer)},
            .workload = TransformerSize{.patchWidth = config.patchWidth(),
                                        .width = config.width(),
                                        .heads = config.heads,
                                        .blocks = config.doubleBlocks + config.singleBlocks,
                                        .hiddenWidth = config.hiddenWidth},
            .overflowsFp16 = true};
}

AdapterNames adapterNamesOf(const DitConfig& config) {
    const auto fromFile = [config](TensorMap stored) {
        return withoutRecognisableLayer(fuseLayers(config, std::move(stored)));
    };
    return {.ofModule = adapterName, .toFile = std::bind_front(withRecognisableLayer, config), .fromFile = fromFile};
}

std::unique_ptr<VideoModel> modelOf(const ModelFiles& files, const Json& transformer, const Json& vae) {
    const DitConfig config = DitConfig::parse(transformer);
    files.requireFit(VaeConfig::parse(vae).latentChannels == config.channels, kVae);
    return makeVideoModel(
        {.files = files,
         .geometry = {static_cast<int>(VaeConfig::kSpatialStride * config.patch), VaeConfig::kTemporalStride},
         .defaults = std::bind_front(jobDefaults, config, files.variant == kFastHunyuan),
         .textEncoder = std::make_unique<TextEncoders>(config, files),
         .codec = std::make_unique<Codec>(vae, files),
         .denoiser = denoiserOf(config, files),
         .objective = makeFlowObjective({.layout = flowLayout(config), .isGuidanceDistilled = true}),
         .adapterNames = adapterNamesOf(config)});
}

}  // namespace

std::unique_ptr<VideoModel> open(const ModelFiles& files) {
    return modelOf(files, files.config(kTransformer), files.config(kVae));
}

std::unique_ptr<Model> outline(const Release& release, const ModelSource& /*source*/) {
    return modelOf({.family = "hunyuan", .variant = release.variant}, Json::object(), Json::object());
}

}  // namespace danlu::hunyuan
