#include "models/families/opensora/pipeline.h"
#include "models/shared/noise.h"

#include "base/error.h"
#include "models/families/opensora/defaults.h"
#include "models/families/opensora/noise_levels.h"
#include "models/families/opensora/objective.h"
#include "models/families/opensora/sampler.h"
#include "models/families/opensora/vae.h"
#include "models/shared/tiling.h"
#include "models/shared/umt5.h"
#include "tokenizers/cleaning/web_caption_cleaning.h"
#include "weights/checksum.h"

namespace danlu::opensora {
namespace {

/// The network is told a clip's rate before frames were skipped, and its makers always took every third.
constexpr int kUsualFrameInterval = 3;
/// The rate that stands for a picture.
constexpr float kPictureRate = 120;

/// Height, width and the rate of the frames as taken.
Tensor takenFormat(int height, int width, double fps) {
    return at::tensor({static_cast<float>(height), static_cast<float>(width), static_cast<float>(fps)});
}

/// As Condition has it.
Tensor toldFormat(const Tensor& taken, std::int64_t frames, int frameInterval) {
    const Tensor format = taken.clone();
    if (frames == 1) format[2].fill_(kPictureRate);
    if (frames > 1) format[2].mul_(frameInterval > 0 ? frameInterval : kUsualFrameInterval);
    return format;
}

class Pipeline final : public VideoModel {
public:
    Pipeline(ModelFiles files, const Json& transformer, const Json& textEncoder, const Json& vae)
        : m_files(std::move(files)),
          m_config(DitConfig::parse(transformer)),
          m_vaeConfig(VaeConfig::parse(vae)),
          m_dit{dit(m_config), weightsOf(kTransformer)},
          m_textEncoder{umt5Network(Umt5Config::parse(textEncoder)), weightsOf(kTextEncoder)},
          m_vaeEncoder{vaeEncoder(m_vaeConfig), weightsOf(kVae)},
          m_vaeDecoder{vaeDecoder(m_vaeConfig), m_vaeEncoder.weights},
          m_tokenizer(m_files.has(kTokenizer) ? m_files.tokenizer(kTokenizer) : nullptr) {
        const auto requireFit = [&](bool fits, const char* part) {
            if (!fits) throw InputError("model_parts_differ", {{"path", m_files.path(part).string()}});
        };
        requireFit(m_vaeConfig.latentChannels == m_config.channels, kVae);
        requireFit(Umt5Config::parse(textEncoder).width == m_config.textWidth, kTextEncoder);
    }

    [[nodiscard]] Json defaults(bool fullFinetune) const override { return jobDefaults(m_config, fullFinetune); }

    [[nodiscard]] Geometry geometry() const override {
        return {.sideMultiple = static_cast<int>(m_vaeConfig.stride()), .frameStride = 1, .trimsSides = true};
    }

    [[nodiscard]] std::optional<CaptionLength> measureCaption(const std::string& caption) const override {
        if (!m_tokenizer) return std::nullopt;
        const std::size_t tokens =
            m_tokenizer->encode(cleanWebCaption(caption), std::numeric_limits<int>::max()).size();
        return CaptionLength{static_cast<int>(tokens), static_cast<int>(m_config.textRows)};
    }

    [[nodiscard]] std::string textIdentity() const override {
        // The ids of a varied text tell tokenizers apart, whichever files they were read from.
        const Json probe{"opensora", m_config.textRows, tokenize("A quick brown fox, 12 lazy dogs; un café.")};
        return checksumOf(m_files.config(kTextEncoder).dump() + probe.dump() + fingerprint(*m_textEncoder.weights));
    }

    [[nodiscard]] std::string mediaIdentity() const override {
        return checksumOf(m_files.config(kVae).dump() + fingerprint(*m_vaeEncoder.weights));
    }

    [[nodiscard]] std::vector<TensorMap> encodeTexts(std::span<const std::string> texts,
                                                     const Placement& placement) const override {
        return encodeWithT5(m_textEncoder, texts, std::bind_front(&Pipeline::tokenize, this), placement);
    }

    [[nodiscard]] TensorMap encodeMedia(const Frames& frames, const Placement& placement) const override {
        TensorMap media = runStreamed(m_vaeEncoder, {TensorMap{{"pixels", pixelsOf(frames)}}}, placement)[0];
        media["format"] = takenFormat(frames.height, frames.width, frames.fps);
        return media;
    }

    [[nodiscard]] const Component& trainable() const override { return m_dit; }
    [[nodiscard]] Unit loss() const override { return iddpmLoss(); }
    [[nodiscard]] bool splitsSequence() const override { return false; }
    [[nodiscard]] bool hasNullCaption() const override { return true; }

    [[nodiscard]] TensorMap trainingInputs(std::span<const Example> examples,
                                           const Placement& placement) const override {
        std::vector<Tensor> latents;
        std::vector<Tensor> noise;
        std::vector<Condition> conditions;
        for (const Example& example : examples) {
            const Tensor& mean = example.media.at("mean");
            const auto draw = [&](std::string_view purpose) {
                return drawNoise(example.random.at(purpose), mean.sizes(), placement.device);
            };
            latents.push_back(at::addcmul(mean, example.media.at("deviation"), draw("posterior")));
            noise.push_back(draw("noise"));
            conditions.push_back({.text = example.text.at("text"),
                                  .dropsCaption = example.dropsCaption,
                                  .format = toldFormat(example.media.at("format"), mean.size(2), example.frameInterval),
                                  .timestep = std::min(static_cast<int>(example.sigma * kTimesteps), kTimesteps - 1),
                                  .heldFrames = example.heldFrames});
        }
        return iddpmInputs(at::cat(latents), at::cat(noise), conditions, placement);
    }

    [[nodiscard]] Example placeholder(const Bucket& bucket, std::span<const std::string> captions) const override {
        std::int64_t longest = 1;
        for (const std::string& caption : captions) longest = std::max(longest, std::ssize(tokenize(caption)));
        const Tensor latents = at::empty(noiseShape(bucket), at::kMeta).unsqueeze(0);
        return {{{"mean", latents}, {"deviation", latents}, {"format", takenFormat(bucket.height, bucket.width, 1)}},
                {{"text", at::empty({longest, m_config.textWidth}, at::kMeta)}}};
    }

    [[nodiscard]] Workload workload(const Bucket& bucket) const override {
        const auto real = [](std::int64_t count) { return static_cast<double>(count); };
        const Shape shape = noiseShape(bucket);
        const double inFrame = std::ceil(real(shape[2]) / kPatchSide) * std::ceil(real(shape[3]) / kPatchSide);
        const double perProduct = 2 * inFrame * bucket.frames * real(m_config.width * m_config.blocks);
        return {perProduct * real(10 * m_config.width + 2 * m_config.hiddenWidth),
                perProduct * 2 * (inFrame + bucket.frames + real(m_config.textRows))};
    }

    [[nodiscard]] Unit result() const override { return {.name = "result", .reads = {"prediction"}, .run = passOn}; }

    [[nodiscard]] Shape noiseShape(const Bucket& bucket) const override {
        return {m_config.channels, bucket.frames, bucket.height / m_vaeConfig.stride(),
                bucket.width / m_vaeConfig.stride()};
    }

    [[nodiscard]] StartImage startImage() const override { return StartImage::Optional; }

    [[nodiscard]] TensorMap encodeStart(const Frames& image, int /*frames*/,
                                        const Placement& placement) const override {
        return {{"start", encodeMedia(image, placement).at("mean")}};
    }

    [[nodiscard]] Tensor sample(const Denoise& denoise, const Tensor& noise, const TensorMap& prompt,
                                const TensorMap& negative, const VideoSampling& settings,
                                const Placement& placement) const override {
        const Tensor format = toldFormat(takenFormat(settings.height, settings.width, settings.fps), noise.size(1),
                                         settings.frameInterval);
        // Only the end token is left of an empty negative prompt. The null caption then takes the prompt's length.
        const bool isNull = negative.at("text").size(0) == 1;
        const auto draw = [&](const std::string& name, const Shape& shape) {
            return drawNoise(Random(settings.seed).at(name), shape, placement.device);
        };
        const Sampling sampling{
            .wanted = {.text = prompt.at("text"), .format = format},
            .unwanted = {.text = (isNull ? prompt : negative).at("text"), .dropsCaption = isNull, .format = format},
            .steps = settings.steps,
            .guidance = settings.guidance,
            .start = prompt.contains("start") ? prompt.at("start") : Tensor(),
            .draw = draw};
        return sampleAncestrally(denoise, noise.unsqueeze(0), sampling, placement);
    }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        const Decoder decoder = [&](const Tensor& part) {
            return runStreamed(m_vaeDecoder, {TensorMap{{"latents", part}}}, placement)[0].at("video")[0];
        };
        return decodeWithinMemory(decoder, latents, m_vaeConfig.stride());
    }

    [[nodiscard]] std::string adapterName(const std::string& module) const override {
        return "diffusion_model." + module;
    }

    [[nodiscard]] const ModelFiles& files() const override { return m_files; }

private:
    [[nodiscard]] std::shared_ptr<const TensorSource> weightsOf(const char* part) const {
        return m_files.has(part) ? m_files.weights(part) : nullptr;
    }

    /// An outline takes every caption for the longest possible.
    [[nodiscard]] std::vector<std::int64_t> tokenize(std::string_view text) const {
        if (!m_tokenizer) return std::vector<std::int64_t>(m_config.textRows);
        return m_tokenizer->encode(cleanWebCaption(text), m_config.textRows);
    }

    ModelFiles m_files;
    DitConfig m_config;
    VaeConfig m_vaeConfig;
    Component m_dit;
    Component m_textEncoder;
    Component m_vaeEncoder;
    Component m_vaeDecoder;
    std::unique_ptr<Tokenizer> m_tokenizer;
};

}  // namespace

std::unique_ptr<VideoModel> open(const ModelFiles& files) {
    return std::make_unique<Pipeline>(files, files.config(kTransformer), files.config(kTextEncoder),
                                      files.config(kVae));
}

std::unique_ptr<Model> outline() {
    return std::make_unique<Pipeline>(ModelFiles{}, Json::object(), releasedTextEncoder(), Json::object());
}

}  // namespace danlu::opensora
