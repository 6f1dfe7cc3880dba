#include "models/families/hunyuan/pipeline.h"
#include "models/shared/noise.h"

#include "base/error.h"
#include "models/api/video_model.h"
#include "models/families/hunyuan/defaults.h"
#include "models/families/hunyuan/files.h"
#include "models/families/hunyuan/lora_files.h"
#include "models/families/hunyuan/text_encoders.h"
#include "models/families/hunyuan/vae.h"
#include "models/families/hunyuan/vae_tiles.h"
#include "models/shared/flow_matching.h"
#include "models/shared/solvers.h"
#include "weights/checksum.h"

namespace danlu::hunyuan {
namespace {

/// The makers run the VAE in fp16, which keeps three more bits of a picture than bf16. A CPU is slow at both.
Placement vaePlacement(const Placement& job) {
    return {job.device, job.type == at::kFloat || job.device.is_cpu() ? at::kFloat : at::kHalf};
}

class Pipeline final : public VideoModel {
public:
    /// Files without parts make an outline.
    explicit Pipeline(ModelFiles files)
        : m_files(std::move(files)),
          m_ditConfig(DitConfig::parse(config(kTransformer))),
          m_vaeConfig(VaeConfig::parse(config(kVae))),
          m_dit{dit(m_ditConfig), weights(kTransformer)},
          m_vaeEncoder{vaeEncoder(m_vaeConfig), weights(kVae)},
          m_vaeDecoder{vaeDecoder(m_vaeConfig), weights(kVae)},
          m_textEncoders(openTextEncoders()) {
        requireFit(m_vaeConfig.latentChannels == m_ditConfig.channels, kVae);
    }

    [[nodiscard]] Json defaults(bool fullFinetune) const override {
        return jobDefaults(m_ditConfig, m_files.variant == kFastHunyuan, fullFinetune);
    }

    [[nodiscard]] Geometry geometry() const override {
        return {static_cast<int>(VaeConfig::kSpatialStride * m_ditConfig.patch), VaeConfig::kTemporalStride};
    }

    [[nodiscard]] std::optional<CaptionLength> measureCaption(const std::string& caption) const override {
        if (!m_files.has(kTokenizer)) return std::nullopt;
        return CaptionLength{static_cast<int>(m_textEncoders.countTokens(caption)), kCaptionTokens};
    }

    [[nodiscard]] std::string textIdentity() const override {
        return checksumOf(config(kTextEncoder).dump() + config(kTextEncoder2).dump() + m_textEncoders.identity());
    }

    [[nodiscard]] std::string mediaIdentity() const override {
        return checksumOf(config(kVae).dump() + fingerprint(*m_vaeEncoder.weights));
    }

    [[nodiscard]] std::vector<TensorMap> encodeTexts(std::span<const std::string> texts,
                                                     const Placement& placement) const override {
        return m_textEncoders.encode(texts, placement);
    }

    [[nodiscard]] TensorMap encodeMedia(const Frames& frames, const Placement& placement) const override {
        return {{"moments", encodeTiled(m_vaeEncoder, pixelsOf(frames), {}, vaePlacement(placement))[0]}};
    }

    [[nodiscard]] const Component& trainable() const override { return m_dit; }
    [[nodiscard]] Unit loss() const override { return flowLoss(); }

    [[nodiscard]] TensorMap trainingInputs(std::span<const Example> examples,
                                           const Placement& placement) const override {
        std::vector<Tensor> moments;
        std::vector<Tensor> spread;
        std::vector<Tensor> noise;
        std::vector<Caption> captions;
        std::vector<float> sigmas;
        for (const Example& example : examples) {
            const Tensor mean = moments.emplace_back(example.media.at("moments")).chunk(2).front();
            spread.push_back(drawNoise(example.random.at("posterior"), mean.sizes(), placement.device));
            noise.push_back(drawNoise(example.random.at("noise"), mean.sizes(), placement.device));
            captions.push_back(captionIn(example.text, mean.size(1)));
            sigmas.push_back(static_cast<float>(example.sigma));
        }
        const Tensor latents = sampleLatents(m_vaeConfig, upload(at::stack(moments), placement.device),
                                             upload(at::stack(spread), placement.device));
        return flowInputs(m_ditConfig, latents, at::stack(noise), at::tensor(sigmas), captions, placement);
    }

    [[nodiscard]] Example placeholder(const Bucket& bucket, std::span<const std::string> captions) const override {
        Shape moments = noiseShape(bucket);
        moments.front() *= 2;
        return {{{"moments", at::empty(moments, at::kMeta)}}, m_textEncoders.placeholder(captions)};
    }

    [[nodiscard]] Workload workload(const Bucket& bucket) const override {
        const auto real = [](std::int64_t count) { return static_cast<double>(count); };
        const double tokens = real(c10::multiply_integers(noiseShape(bucket))) / real(m_ditConfig.patchWidth());
        const double width = real(m_ditConfig.width());
        const double perToken = 2 * width * real(m_ditConfig.doubleBlocks + m_ditConfig.singleBlocks);
        return {tokens * perToken * (4 * width + 2 * real(m_ditConfig.hiddenWidth)), tokens * perToken * 2 * tokens,
                static_cast<int>(m_ditConfig.heads)};
    }

    [[nodiscard]] bool overflowsFp16() const override { return true; }

    [[nodiscard]] Unit result() const override { return wholePrediction(); }

    [[nodiscard]] Shape noiseShape(const Bucket& bucket) const override {
        return {m_vaeConfig.latentChannels, (bucket.frames - 1) / VaeConfig::kTemporalStride + 1,
                bucket.height / VaeConfig::kSpatialStride, bucket.width / VaeConfig::kSpatialStride};
    }

    /// The network was distilled to imitate guidance, so there is no pass with a negative prompt.
    [[nodiscard]] Tensor sample(const Denoise& denoise, const Tensor& noise, const TensorMap& prompt,
                                const TensorMap& /*negative*/, const VideoSampling& settings,
                                const Placement& placement) const override {
        const std::array captions{captionIn(prompt, noise.size(1))};
        const Velocity velocity = [&](const Tensor& latents, double timestep) {
            const Tensor timesteps = at::full({1}, timestep, latents.options());
            TensorMap inputs = ditInputs(m_ditConfig, latents, timesteps, settings.guidance, captions, placement);
            return fromPatches(m_ditConfig, denoise(std::move(inputs), 0).at("prediction"), latents.sizes());
        };
        return sampleEuler(velocity, upload(noise.unsqueeze(0), placement.device), settings.steps, settings.shift);
    }

    [[nodiscard]] int passesPerStep(const VideoSampling& /*settings*/) const override { return 1; }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        const Tensor video = decodeTiled(m_vaeDecoder, latents, {}, vaePlacement(placement))[0];
        return placement.device.is_meta() ? video : video.clamp_(-1, 1);
    }

    [[nodiscard]] std::string adapterName(const std::string& module) const override {
        return hunyuan::adapterName(module);
    }

    [[nodiscard]] TensorMap toAdapterFile(TensorMap adapters) const override {
        return withRecognisableLayer(m_ditConfig, std::move(adapters));
    }

    [[nodiscard]] TensorMap fromAdapterFile(TensorMap stored) const override {
        return withoutRecognisableLayer(fuseLayers(m_ditConfig, std::move(stored)));
    }

    [[nodiscard]] const ModelFiles& files() const override { return m_files; }

private:
    [[nodiscard]] Json config(const std::string& key) const {
        if (m_files.has(key)) return m_files.config(key);
        return key == kTextEncoder ? releasedLlama() : key == kTextEncoder2 ? releasedClip() : Json::object();
    }

    [[nodiscard]] std::shared_ptr<const TensorSource> weights(const std::string& key) const {
        return m_files.has(key) ? m_files.weights(key) : nullptr;
    }

    void requireFit(bool fits, const std::string& key) const {
        if (!fits) throw InputError("model_parts_differ", {{"path", m_files.path(key).string()}});
    }

    [[nodiscard]] TextEncoders openTextEncoders() const {
        const LlamaConfig llama = LlamaConfig::parse(config(kTextEncoder));
        const ClipTextConfig clip = ClipTextConfig::parse(config(kTextEncoder2));
        requireFit(llama.width == m_ditConfig.textWidth, kTextEncoder);
        requireFit(clip.width == m_ditConfig.pooledWidth, kTextEncoder2);
        // Another model's tokenizer would give ids that mean something else, and nothing would fail.
        const auto tokenizer = [&](const char* key, const char* ownToken, std::int64_t vocabulary) {
            if (!m_files.has(key)) return std::unique_ptr<Tokenizer>();
            std::unique_ptr<Tokenizer> opened = m_files.tokenizer(key);
            const Shape ids = opened->encode(ownToken, kCaptionTokens);
            requireFit(
                ids.size() == opened->encode("", kCaptionTokens).size() + 1 && std::ranges::max(ids) < vocabulary, key);
            return opened;
        };
        return {llama,
                clip,
                {weights(kTextEncoder), weights(kTextEncoder2), tokenizer(kTokenizer, "<|eot_id|>", llama.vocabulary),
                 tokenizer(kTokenizer2, "<|startoftext|>", clip.vocabulary)}};
    }

    ModelFiles m_files;
    DitConfig m_ditConfig;
    VaeConfig m_vaeConfig;
    Component m_dit;
    Component m_vaeEncoder;
    Component m_vaeDecoder;
    TextEncoders m_textEncoders;
};

}  // namespace

std::unique_ptr<VideoModel> open(const ModelFiles& files) {
    return std::make_unique<Pipeline>(files);
}

std::unique_ptr<Model> outline(const Release& release) {
    return std::make_unique<Pipeline>(ModelFiles{.family = "hunyuan", .variant = release.variant});
}

}  // namespace danlu::hunyuan
