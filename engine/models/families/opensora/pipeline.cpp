#include "models/families/opensora/pipeline.h"

#include "models/api/loss_inputs.h"
#include "models/diffusion/latent_diffusion.h"
#include "models/diffusion/t5_text_encoder.h"
#include "models/families/opensora/defaults.h"
#include "models/families/opensora/noise_levels.h"
#include "models/families/opensora/objective.h"
#include "models/families/opensora/sampler.h"
#include "models/shared/noise.h"
#include "models/shared/tiling.h"
#include "models/shared/umt5.h"
#include "models/shared/vae/sd_vae.h"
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

/// A clip becomes the "mean" and "deviation" of its posterior, [1, C, T, H, W] each, and its takenFormat as "format".
class Codec final : public LatentCodec {
public:
    Codec(const Json& config, const ModelFiles& files)
        : m_configText(config.dump()),
          m_config(sd::VaeConfig::parse(config)),
          m_encoder{sd::vaeEncoder(m_config), files.weightsIfAny(kVae)},
          m_decoder{sd::vaeDecoder(m_config), m_encoder.weights} {}

    [[nodiscard]] std::string identity() const override {
        return checksumOf(m_configText + fingerprint(*m_encoder.weights));
    }

    [[nodiscard]] Shape latentShape(const Bucket& bucket) const override {
        return {m_config.latentChannels, bucket.frames, bucket.height / m_config.stride(),
                bucket.width / m_config.stride()};
    }

    [[nodiscard]] TensorMap encode(const Frames& clip, const Placement& placement) const override {
        TensorMap media = runStreamed(m_encoder, {TensorMap{{"pixels", pixelsOf(clip)}}}, placement)[0];
        media["format"] = takenFormat(clip.height, clip.width, clip.fps);
        return media;
    }

    [[nodiscard]] TensorMap placeholder(const Bucket& bucket) const override {
        const Tensor latents = at::empty(latentShape(bucket), at::kMeta).unsqueeze(0);
        return {{"mean", latents}, {"deviation", latents}, {"format", takenFormat(bucket.height, bucket.width, 1)}};
    }

    [[nodiscard]] Tensor latentsOf(std::span<const Example> examples, const Placement& placement) const override {
        std::vector<Tensor> latents;
        for (const Example& example : examples) {
            const Tensor& mean = example.media.at("mean");
            const Tensor spread = drawNoise(example.random.at("posterior"), mean.sizes(), placement.device);
            latents.push_back(at::addcmul(mean, example.media.at("deviation"), spread));
        }
        return at::cat(latents);
    }

    [[nodiscard]] StartImage startImage() const override { return StartImage::Optional; }

    [[nodiscard]] TensorMap encodeStart(const Frames& image, int /*frames*/,
                                        const Placement& placement) const override {
        return {{"start", encode(image, placement).at("mean")}};
    }

    [[nodiscard]] Tensor decode(const Tensor& latents, const Placement& placement) const override {
        return decodeWithinMemory(streamedDecoder(m_decoder, placement), latents, m_config.stride());
    }

private:
    std::string m_configText;
    sd::VaeConfig m_config;
    Component m_encoder;
    Component m_decoder;
};

/// IDDPM: the network predicts the noise and its variance at discrete timesteps.
class IddpmObjective final : public Objective {
public:
    [[nodiscard]] Unit loss() const override { return iddpmLoss(); }
    [[nodiscard]] Unit result() const override { return {.name = "result", .reads = {"prediction"}, .run = passOn}; }

    [[nodiscard]] TensorMap trainingInputs(const Latents& clean, const Latents& noise,
                                           std::span<const Example> examples,
                                           const Placement& placement) const override {
        const Tensor& latents_BCTHW = clean.picture;
        std::vector<Condition> conditions;
        for (const Example& example : examples) {
            conditions.push_back(
                {.text = example.text.at("text"),
                 .dropsCaption = example.dropsCaption,
                 .format = toldFormat(example.media.at("format"), latents_BCTHW.size(2), example.frameInterval),
                 .timestep = std::min(static_cast<int>(example.sigma * kTimesteps), kTimesteps - 1),
                 .heldFrames = example.heldFrames});
        }
        TensorMap inputs = iddpmInputs(latents_BCTHW, noise.picture, conditions, placement);
        inputs.merge(lossWeightsOf(examples, latents_BCTHW.sizes(), placement.device));
        return inputs;
    }

    [[nodiscard]] Latents sample(const Denoise& denoise, const Latents& noise, const TensorMap& prompt,
                                 const TensorMap& negative, const VideoSampling& settings,
                                 const Placement& placement) const override {
        const Tensor format = toldFormat(takenFormat(settings.height, settings.width, settings.fps),
                                         noise.picture.size(1), settings.frameInterval);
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
        return {.picture = sampleAncestrally(denoise, noise.picture.unsqueeze(0), sampling, placement)};
    }
};

/// A token attends within its frame, along its place in all frames, and to the text.
Workload workloadOf(const DitConfig& config, const Shape& latents) {
    const auto real = [](std::int64_t count) { return static_cast<double>(count); };
    const double frames = real(latents[1]);
    const double inFrame = std::ceil(real(latents[2]) / kPatchSide) * std::ceil(real(latents[3]) / kPatchSide);
    const double perProduct = 2 * inFrame * frames * real(config.width * config.blocks);
    return {perProduct * real(10 * config.width + 2 * config.hiddenWidth),
            perProduct * 2 * (inFrame + frames + real(config.textRows))};
}

std::unique_ptr<VideoModel> modelOf(const ModelFiles& files, const Json& transformer, const Json& textEncoder,
                                    const Json& vae) {
    const DitConfig config = DitConfig::parse(transformer);
    const sd::VaeConfig vaeConfig = sd::VaeConfig::parse(vae);
    files.requireFit(vaeConfig.latentChannels == config.channels, kVae);
    files.requireFit(Umt5Config::parse(textEncoder).width == config.textWidth, kTextEncoder);
    const T5Captions captions{.clean = cleanWebCaption,
                              .limit = config.textRows,
                              .probe = "A quick brown fox, 12 lazy dogs; un café.",
                              .marks = {Json("opensora"), Json(config.textRows)}};
    return makeVideoModel(
        {.files = files,
         .geometry = {.sideMultiple = static_cast<int>(vaeConfig.stride()), .frameStride = 1, .trimsSides = true},
         .defaults = std::bind_front(jobDefaults, config),
         .textEncoder = makeT5TextEncoder(textEncoder, files, captions),
         .codec = std::make_unique<Codec>(vae, files),
         .denoiser = {.component = {dit(config), files.weightsIfAny(kTransformer)},
                      .workload = std::bind_front(workloadOf, config),
                      .splitsSequence = false,
                      .hasNullCaption = true},
         .objective = std::make_unique<IddpmObjective>()});
}

}  // namespace

std::unique_ptr<VideoModel> open(const ModelFiles& files) {
    return modelOf(files, files.config(kTransformer), files.config(kTextEncoder), files.config(kVae));
}

std::unique_ptr<Model> outline() {
    return modelOf({}, Json::object(), releasedTextEncoder(), Json::object());
}

}  // namespace danlu::opensora
