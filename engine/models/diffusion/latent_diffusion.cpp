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
        return {m_roles.codec->placeholder(bucket), m_roles.textEncoder->placeholder(captions)};
    }

    [[nodiscard]] TensorMap trainingInputs(std::span<const Example> examples,
                                           const Placement& placement) const override {
        const Tensor latents = m_roles.codec->latentsOf(examples, placement);
        const Tensor noise = drawNoiseForEach(examples, "noise", latents.sizes().slice(1), placement.device);
        TensorMap inputs = m_roles.objective->trainingInputs(latents, noise, examples, placement);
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

    // The codec's part.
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
    [[nodiscard]] Tensor sample(const Denoise& denoise, const Tensor& noise, const TensorMap& prompt,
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
