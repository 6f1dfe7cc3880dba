#include "models/diffusion/latent_diffusion.h"

#include "models/shared/noise.h"
#include "nn/token_routing.h"

namespace danlu {
namespace {

class LatentDiffusionModel final : public VideoModel {
public:
    explicit LatentDiffusionModel(LatentDiffusion roles) : m_roles(std::move(roles)) {}

    [[nodiscard]] Medium medium() const override { return m_roles.medium; }
    [[nodiscard]] const ModelFiles& files() const override { return m_roles.files; }
    [[nodiscard]] Json defaults(bool fullFinetune) const override { return m_roles.defaults(fullFinetune); }
    [[nodiscard]] Geometry geometry() const override { return m_roles.geometry; }

    [[nodiscard]] Example placeholder(const Bucket& bucket, std::span<const std::string> captions) const override {
        Example example{m_roles.codec->placeholder(bucket), m_roles.textEncoder->placeholder(captions)};
        example.media.merge(m_roles.textEncoder->startPlaceholder(bucket));
        if (m_roles.soundCodec) {
            example.media[kSoundLatents] = at::empty(m_roles.soundCodec->latentShape(bucket.frames), at::kMeta);
            example.media[kHasSound] = at::ones({1});
        }
        return example;
    }

    [[nodiscard]] TensorMap trainingInputs(std::span<const Example> examples,
                                           const Placement& placement) const override {
        Latents clean{.picture = m_roles.codec->latentsOf(examples, placement)};
        Latents noise{.picture = drawNoiseForEach(examples, "noise", clean.picture.sizes().slice(1), placement.device)};
        if (m_roles.soundCodec) {
            clean.sound = stackMedia(examples, kSoundLatents);
            noise.sound = drawNoiseForEach(examples, "sound noise", clean.sound.sizes().slice(1), placement.device);
        }
        TensorMap inputs = m_roles.objective->trainingInputs(clean, noise, examples, placement);
        std::vector<Random> randoms;
        randoms.reserve(examples.size());
        for (const Example& example : examples) randoms.push_back(example.random);
        if (examples.front().training) inputs[kRoutingKeys] = routingKeys(randoms);
        return inputs;
    }

    // The text encoder's part.
    [[nodiscard]] std::string textIdentity() const override { return m_roles.textEncoder->identity(); }
    [[nodiscard]] std::optional<CaptionLength> measureCaption(const std::string& caption) const override {
        return m_roles.textEncoder->measure(caption);
    }
    [[nodiscard]] std::vector<TensorMap> encodeTexts(std::span<const std::string> texts,
                                                     const Placement& placement) const override {
        return m_roles.textEncoder->encode(texts, placement);
    }
    [[nodiscard]] bool textsReadStart() const override { return m_roles.textEncoder->readsStart(); }
    [[nodiscard]] std::vector<TensorMap> encodeTextsWithStart(std::span<const std::string> texts,
                                                              std::span<const Frames> pictures,
                                                              const Placement& placement) const override {
        return m_roles.textEncoder->encodeWithStart(texts, pictures, placement);
    }

    // The codecs' part.
    [[nodiscard]] const SoundCodec* soundCodec() const override { return m_roles.soundCodec.get(); }
    [[nodiscard]] int latentFrameOf(int frame) const override {
        return m_roles.codec->latentFrameOf(frame, m_roles.geometry);
    }
    [[nodiscard]] std::string mediaIdentity() const override { return m_roles.codec->identity(); }
    [[nodiscard]] Shape noiseShape(const Bucket& bucket) const override { return m_roles.codec->latentShape(bucket); }
    [[nodiscard]] StartImage startImage() const override { return m_roles.codec->startImage(); }
    [[nodiscard]] TensorMap encodeMedia(const Frames& frames, const Placement& placement) const override {
        return m_roles.codec->encode(frames, placement);
    }
    [[nodiscard]] TensorMap encodeStart(const Frames& image, int frames, const Placement& placement) const override {
        return m_roles.codec->encodeStart(image, frames, placement);
    }
    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        return m_roles.codec->decode(latents, placement);
    }

    // The denoiser's part.
    [[nodiscard]] const Component& trainable() const override { return m_roles.denoiser.component; }
    [[nodiscard]] std::vector<Expert> experts() const override { return m_roles.denoiser.experts; }
    [[nodiscard]] bool splitsSequence() const override { return m_roles.denoiser.splitsSequence; }
    [[nodiscard]] bool overflowsFp16() const override { return m_roles.denoiser.overflowsFp16; }
    [[nodiscard]] bool suffersAtFourBits() const override { return m_roles.denoiser.suffersAtFourBits; }
    [[nodiscard]] bool hasNullCaption() const override { return m_roles.denoiser.hasNullCaption; }
    [[nodiscard]] std::optional<HubFiles> helperLora() const override { return m_roles.denoiser.helperLora; }
    [[nodiscard]] std::string turboTwin() const override { return m_roles.denoiser.turboTwin; }
    [[nodiscard]] Workload workload(const Bucket& bucket) const override {
        return m_roles.denoiser.workload(noiseShape(bucket));
    }

    // The objective's part.
    [[nodiscard]] Unit loss() const override { return m_roles.objective->loss(); }
    [[nodiscard]] Unit result() const override { return m_roles.objective->result(); }
    [[nodiscard]] int expertFor(double sigma) const override { return m_roles.objective->expertFor(sigma); }
    [[nodiscard]] int passesPerStep(const VideoSampling& settings) const override {
        return m_roles.objective->passesPerStep(settings);
    }
    [[nodiscard]] Latents sample(const Denoise& denoise, const Latents& noise, const TensorMap& prompt,
                                 const TensorMap& negative, const VideoSampling& settings,
                                 const Placement& placement) const override {
        return m_roles.objective->sample(denoise, noise, prompt, negative, settings, placement);
    }

    // The adapters' names.
    [[nodiscard]] std::string adapterName(const std::string& module) const override {
        return m_roles.adapterNames.ofModule(module);
    }
    [[nodiscard]] TensorMap toAdapterFile(TensorMap adapters) const override {
        return m_roles.adapterNames.toFile(std::move(adapters));
    }
    [[nodiscard]] TensorMap fromAdapterFile(TensorMap stored) const override {
        return m_roles.adapterNames.fromFile(std::move(stored));
    }

private:
    LatentDiffusion m_roles;
};

}  // namespace

std::unique_ptr<VideoModel> makeVideoModel(LatentDiffusion roles) {
    return std::make_unique<LatentDiffusionModel>(std::move(roles));
}

}  // namespace danlu
